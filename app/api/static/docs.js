// Starts the API explorer. Without a validator it calls no other host.

SwaggerUIBundle({ url: "openapi.json", dom_id: "#explorer", deepLinking: true, validatorUrl: null });
