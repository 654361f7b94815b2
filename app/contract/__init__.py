"""What users may ask and what they are answered: options, documents, the models on offer."""
