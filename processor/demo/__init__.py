"""The service on an embedded broker, with something to cluster."""
