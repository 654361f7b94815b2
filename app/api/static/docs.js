// Starts the API explorer. Without a validator it calls no other host.

/** The explorer sends every field of a form, also those that were left empty. */
function withoutEmptyFields(request) {
  if (!(request.body instanceof FormData)) return request;
  const filled = new FormData();
  for (const [name, value] of request.body) if (value !== "") filled.append(name, value);
  request.body = filled;
  return request;
}

SwaggerUIBundle({
  url: "openapi.json",
  dom_id: "#explorer",
  deepLinking: true,
  validatorUrl: null,
  requestInterceptor: withoutEmptyFields,
});
