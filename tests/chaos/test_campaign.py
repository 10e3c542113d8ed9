import signal

import pytest

from tests.chaos import campaign, checker, evidence
from tests.support import rigged
from tests.support.data import as_arrays, blobs
from tests.support.kafka import wait_for

# The broker is shared with other tests, so it is spared.
MIX = dict.fromkeys(
    ["sigkill", "zombie", "scale_up", "scale_down", "added_partition", "compaction"], 1
)


@pytest.mark.parametrize(("seed", "protocol"), [(0, "classic"), (1, "consumer")])
def test_a_short_campaign_breaks_no_promise(deployment, seed, protocol):
    outcome = campaign.run(deployment, protocol, MIX, records=40_000, seed=seed)
    assert outcome.broken == {}
    assert outcome.events["retired"], "the model never repaired itself"


def test_the_checker_fails_a_service_without_transactions(deployment):
    values, place = as_arrays(blobs(20_000)[0]), (deployment.brokers, deployment.group)
    deployment.command = rigged.command(rigged.without_transactions)
    deployment.create()
    deployment.send(values)
    replica, sent = deployment.start("--k", 4).wait_for_records(1), [values]

    def freeze_ahead_of_the_checkpoint():
        replica.process.send_signal(signal.SIGCONT)
        published = deployment.end_offsets(deployment.output)[0]
        deployment.send(values)
        sent.append(values)
        wait_for(lambda: deployment.end_offsets(deployment.output)[0] > published, interval_s=0)
        replica.process.send_signal(signal.SIGSTOP)
        published = deployment.end_offsets(deployment.output)[0]
        return published > evidence.read_shards(*place)[0][0]

    wait_for(freeze_ahead_of_the_checkpoint)
    replica.kill()
    successor = deployment.start("--k", 4)
    wait_for(lambda: successor.metric("model_records") == sum(map(len, sent)))

    broken = checker.judge(evidence.gather(deployment.brokers, deployment.input, deployment.group))
    assert broken.keys() >= {"records duplicated", "counts unlike the labels"}
