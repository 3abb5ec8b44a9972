"""The farm's page: rendered on the gateway, with no build step and nothing fetched from elsewhere."""
