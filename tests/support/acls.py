"""The ACLs and topics of docs/security.md, for a deployment's own names."""

import re
from pathlib import Path

from confluent_kafka.admin import AclBinding, AclBindingFilter, AclOperation

from tests.support.kafka import wait_for

PAGE = (Path(__file__).parents[2] / "docs/security.md").read_text()


def documented(heading):
    """The operation, kind of resource, name and pattern type of each ACL under a heading."""
    section = PAGE.split(f"\n### {heading}\n")[1].split("\n#")[0]
    line = r"^allow \w+ (\w+) --(\S+) (\S+)(?: --resource-pattern-type (\w+))?$"
    return re.findall(line, section, re.MULTILINE)


def grant(deployment, user, acls):
    for operation, kind, name, pattern in acls:
        fields = [
            kind.replace("-", "_"),
            name.replace("pumps", deployment.input),
            pattern or "literal",
            f"User:{user}",
            "*",
            AclOperation[re.sub(r"\B([A-Z])", r"_\1", operation).upper()],
            "allow",
        ]
        [answer] = deployment.admin.create_acls([AclBinding(*fields)]).values()
        answer.result()
    wait_for(lambda: deployment.admin.describe_acls(AclBindingFilter(*fields)).result())


def create_topics(deployment):
    for name, count, rest in re.findall(r"^topic (\S+) --partitions (\d+)(.*)", PAGE, re.MULTILINE):
        config = dict(re.findall(r"--config (\S+)=(\S+)", rest))
        deployment.create(name.replace("pumps", deployment.input), int(count), **config)
