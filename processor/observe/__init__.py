"""Views of the service. They read reports and change nothing."""
