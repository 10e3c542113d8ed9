"""Whether the stream still looks as it did: a pinned baseline, signals and episodes."""
