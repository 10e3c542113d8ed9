"""The leader's work beside labelling: every new generation is made here."""

import logging
import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace

from processor.errors import UnavailableError
from processor.kafka.lookahead import Lookahead
from processor.kafka.membership import Membership
from processor.kafka.memory import Memory
from processor.kafka.transaction import Transactions
from processor.model.ids import Event
from processor.model.resume import Known
from processor.model.steering import Rename, Request, Reset
from processor.opening import Opening
from processor.state import checkpoint, requests

log = logging.getLogger(__name__)


@dataclass
class Lead:
    """Lasts as long as its memory. On other replicas than the leader it does nothing."""

    memory: Memory
    known: Known | None  # clusters to start from, whenever there are none
    transactions: Transactions
    membership: Membership
    commit: Callable[[], None]
    look_ahead: Callable[[], Lookahead]
    _lookahead: Lookahead | None = field(default=None, init=False)
    _has_looked: bool = field(default=False, init=False)

    def obey(self) -> None:
        while self.memory.model.leads and (request := self.memory.request):
            self._carry_out(request)

    def warm_up(self, is_busy: bool) -> None:
        """Give the model its first clusters, and other features while it is young."""
        model = self.memory.model
        if model.leads and not model.generation and (known := self.known):
            self._regenerate(lambda: model.resume(known))
        if model.is_frozen and not model.generation and not self.known:
            raise UnavailableError("the model was reset, and a frozen service cannot learn one")
        if model.leads and not self._has_looked and Opening.may_be_incomplete(model):
            self._lookahead = self.look_ahead()
        self._has_looked = True
        if lookahead := self._lookahead:
            current = model.generation.layout if model.generation else None
            if choice := lookahead.new_choice(current, is_busy):
                self._regenerate(lambda: lookahead.opening.warm_up(model, choice))
                self.commit()  # on a first run, compiling the update takes seconds too
            if lookahead.is_done:
                lookahead.close()
                self._lookahead = None

    def review(self) -> None:
        if self.memory.model.is_review_due:
            self._regenerate(self.memory.model.review)

    def forget_lookahead(self) -> None:
        """The next warm-up looks again, if there is still reason to."""
        if self._lookahead:
            self._lookahead.close()
        self._lookahead, self._has_looked = None, False

    def _carry_out(self, request: Request) -> None:
        memory, model, action = self.memory, self.memory.model, request.action
        replaced = model.as_it_stands() if model.generation else None
        self._regenerate(lambda: model.obey(request))
        log.info("Carried out an operator's request: %s", type(action).__name__.lower())
        if isinstance(action, Rename):
            return
        if replaced:
            self.transactions.store_as_leader(requests.replaced_name(request), replaced)
        if isinstance(action, Reset):
            memory.origin |= {p: shard.next_offset for p, shard in model.shards.items()}
            self.transactions.store_as_leader(checkpoint.ORIGIN, memory.origin)
        self.forget_lookahead()

    def _regenerate(self, change: Callable[[], list[Event]]) -> None:
        self.commit()  # the change may take longer than a transaction can stay open
        model = self.memory.model
        before = model.latest
        events = self.membership.outlast(change)
        assert model.latest
        if not before or before.number != model.latest.number:
            model.adopt(replace(model.latest, published_s=time.time()))
        self.transactions.publish_generation(model.latest, events)
