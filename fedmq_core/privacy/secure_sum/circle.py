"""The coordinator's part in the secure sum: it passes deposits on, and removes the masks."""

from collections.abc import Collection, Mapping
from itertools import pairwise

import numpy as np

from fedmq_core.errors import Dropped
from fedmq_core.privacy.secure_sum import shamir
from fedmq_core.privacy.secure_sum.graph import GraphRule, choose_graph
from fedmq_core.privacy.secure_sum.masks import MaskKey, self_mask
from fedmq_core.privacy.secure_sum.records import Deposit, Fates, Masking, Neighbourhood, Shares
from fedmq_core.privacy.secure_sum.ring import Words
from fedmq_core.protocol.keys import can_agree


class Circle:
    """One round's cohort. `members` maps names to sealing keys, in a random order."""

    def __init__(
        self, round: int, members: Mapping[str, bytes], quorum: int, rule: GraphRule = choose_graph
    ) -> None:
        self.round = round
        self.members = members
        self.quorum = quorum
        self.deposits: dict[str, Deposit] = {}
        self.has_bad_boxes = False  # that would not open
        self._rule = rule
        self._reach, self._threshold = rule(len(members), quorum)
        self._names = list(members)
        self._seats = {name: seat for seat, name in enumerate(members)}
        self._holders = min(2 * self._reach + 1, len(members))
        # Where a device stands in the list of each of those around it.
        self._positions = [(2 * self._reach - at) % len(members) for at in range(self._holders)]
        self._mask_keys: set[bytes] = set()
        self._shares: dict[str, dict[int, bytes]] = {}  # by dealer, then by position
        self._rebuildable = 0

    def successor(self) -> "Circle":
        return Circle(self.round + 1, self.members, self.quorum, self._rule)

    def neighbourhood(self, name: str) -> Neighbourhood:
        keys = [self.members[other] for other in self._around(name)]
        return Neighbourhood(keys=keys, threshold=self._threshold)

    def add_deposit(self, name: str, deposit: Deposit) -> None:
        """Turns away what would make the device's neighbours refuse their queries."""
        is_usable = deposit.mask_key not in self._mask_keys and can_agree(deposit.mask_key)
        if len(deposit.boxes) != self._holders or not is_usable:
            raise Dropped("misshapen")
        self._mask_keys.add(deposit.mask_key)
        self.deposits[name] = deposit
        self._shares[name] = {}

    def masking(self, name: str) -> Masking:
        dealers = self._dealers(name)
        deposits = [self.deposits[dealer] for dealer in dealers]
        return Masking(
            keys=[self.members[dealer] for dealer in dealers],
            threshold=self._threshold,
            cohort=len(self.members),
            quorum=self.quorum,
            salt=self.deposits[name].salt,
            mask_keys=[deposit.mask_key for deposit in deposits],
            boxes=[it.boxes[at] for it, at in zip(deposits, dealers.values(), strict=True)],
        )

    def holds_with(self, survivors: Collection[str]) -> bool:
        """Whether these devices can unmask their whole sum, and no part of it."""
        if len(survivors) < self.quorum:
            return False
        seats = sorted(self._seats[name] for name in survivors)
        gaps = sum(b - a > self._reach for a, b in pairwise([*seats, seats[0] + len(self._names)]))
        return gaps < 2 and all(
            sum(map(survivors.__contains__, self._around(dealer))) >= self._threshold
            for dealer in self.deposits
        )

    def fates(self, name: str, survivors: Collection[str]) -> Fates:
        dropped = [at for at, dealer in enumerate(self._dealers(name)) if dealer not in survivors]
        return Fates(survivors=len(survivors), dropped=dropped)

    def add_shares(self, holder: str, revealed: Shares) -> None:
        dealers = self._dealers(holder)
        if len(revealed.shares) != len(dealers):
            raise Dropped("misshapen")
        for (dealer, position), share in zip(dealers.items(), revealed.shares, strict=True):
            if share:
                held = self._shares[dealer]
                held[position] = share
                self._rebuildable += len(held) == self._threshold
            else:
                self.has_bad_boxes = True

    def can_unmask(self) -> bool:
        return self._rebuildable == len(self.deposits)

    def masks(self, survivors: Collection[str], size: int) -> Words:
        """What is left of the masks in the survivors' sum."""
        total = np.zeros(size, np.uint64)
        for dealer, shares in self._shares.items():
            secret = shamir.combine(shares, self._threshold)
            if dealer in survivors:
                total += self_mask(secret, size)
            else:
                partners = (other for other in self._around(dealer) if other in survivors)
                keys = (self.deposits[partner].mask_key for partner in partners)
                total -= MaskKey(secret).pair_masks(keys, size)
        return total

    def _around(self, name: str) -> list[str]:
        first = (self._seats[name] - self._reach) % len(self._names)
        before_the_end = self._names[first : first + self._holders]
        return before_the_end + self._names[: self._holders - len(before_the_end)]

    def _dealers(self, holder: str) -> dict[str, int]:
        """Each with the position of the share that it has dealt to `holder`."""
        around = zip(self._around(holder), self._positions, strict=True)
        if len(self.deposits) == len(self.members):
            return dict(around)
        return {dealer: position for dealer, position in around if dealer in self.deposits}
