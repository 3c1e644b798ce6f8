// Without a validator's URL, Swagger UI contacts no other site.
SwaggerUIBundle({ url: "openapi.json", dom_id: "#api", validatorUrl: null });
