"""The Open Inference Protocol, which KServe's and Triton's clients speak."""
