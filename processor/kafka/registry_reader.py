"""The Schema Registry, if there is one. Its libraries are an extra, and slow to import."""

from processor.formats.catalogue import Registry
from processor.settings import RegistrySettings


def registry_reader(settings: RegistrySettings) -> Registry | None:
    if not settings.schema_registry:
        return None
    from processor.kafka import registry

    return registry.Registry(settings.schema_registry.get_secret_value()).read
