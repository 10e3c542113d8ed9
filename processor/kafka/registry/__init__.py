"""Messages that are framed for a Schema Registry."""

from processor.errors import UserError
from processor.formats.catalogue import Registry
from processor.settings import RegistrySettings


def connect(settings: RegistrySettings, topic: str = "") -> Registry | None:
    """Makes no request. The libraries are an extra, and slow to import."""
    if not settings.schema_registry:
        return None
    try:
        from processor.kafka.registry.client import Client
    except ImportError as error:
        raise UserError(
            '--schema-registry needs more packages. Install them with: pip install ".[registry]"'
        ) from error
    return Client(settings.schema_registry.get_secret_value(), topic)
