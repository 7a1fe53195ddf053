"""The device's part in the secure sum.

It keeps only caches. Secrets and shares are bound to one round, so the caller need only answer each
round once, and accept one account of the fates in it.
"""

import os
from functools import lru_cache
from typing import NamedTuple

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import ChaCha20Poly1305

from fedmq_core.errors import Dropped
from fedmq_core.privacy.secure_sum import shamir
from fedmq_core.privacy.secure_sum.graph import MAX_REACH
from fedmq_core.privacy.secure_sum.masks import MaskKey, self_mask
from fedmq_core.privacy.secure_sum.records import Deposit, Fates, Masking, Neighbourhood, Shares
from fedmq_core.privacy.secure_sum.ring import Words
from fedmq_core.privacy.secure_sum.shamir import SHARE_BYTES
from fedmq_core.protocol.keys import NONCE_BYTES, PrivateKeys, derive_key


class _Secrets(NamedTuple):
    own: int  # behind the self mask
    pair: int  # behind the pairwise masks
    mask_key: MaskKey


class Masker:
    def __init__(self, keys: PrivateKeys, fleet: bytes) -> None:
        self._keys = keys
        self._fleet = fleet
        self._channels = lru_cache(maxsize=4 * MAX_REACH)(self._open_channels)
        self._secrets = lru_cache(maxsize=2)(self._derive_secrets)

    def deal(self, round: int, neighbourhood: Neighbourhood) -> Deposit:
        salt = os.urandom(16)
        own_secret, pair_secret, mask_key = self._secrets(round, salt)
        purpose = _purpose(round, mask_key.public)
        sizes = len(neighbourhood.keys), neighbourhood.threshold
        shares = shamir.split(own_secret, *sizes), shamir.split(pair_secret, *sizes)
        boxes = []
        for holder, own_share, pair_share in zip(neighbourhood.keys, *shares, strict=True):
            outgoing, _ = self._channels(holder)
            nonce = os.urandom(NONCE_BYTES)  # a counter would repeat after a restore
            sealed = outgoing.encrypt(nonce, own_share + pair_share, purpose)
            boxes.append(nonce + sealed)
        return Deposit(salt=salt, mask_key=mask_key.public, boxes=boxes)

    def masks(self, round: int, masking: Masking, size: int) -> Words:
        own_secret, _, mask_key = self._secrets(round, masking.salt)
        if mask_key.public not in masking.mask_keys:
            raise Dropped("misshapen")
        others = (key for key in masking.mask_keys if key != mask_key.public)
        try:
            return self_mask(own_secret, size) + mask_key.pair_masks(others, size)
        except ValueError:
            raise Dropped("misshapen") from None

    def reveal(self, round: int, masking: Masking, fates: Fates) -> Shares:
        """For each neighbour, a share of the one secret that its fate calls for."""
        dropped = set(fates.dropped)
        own_key = self._secrets(round, masking.salt).mask_key.public
        if (
            not masking.quorum <= fates.survivors <= masking.cohort - len(dropped)
            or len(masking.keys) - len(dropped) < masking.threshold
            or own_key not in masking.mask_keys  # dealt under keys that have been replaced since
            or masking.mask_keys.index(own_key) in dropped
        ):
            raise Dropped("unsafe")
        shares = []
        for position, dealer in enumerate(masking.keys):
            purpose = _purpose(round, masking.mask_keys[position])
            both = self._open_box(dealer, masking.boxes[position], purpose)
            shares.append(both[SHARE_BYTES:] if position in dropped else both[:SHARE_BYTES])
        return Shares(shares=shares)

    def _open_box(self, dealer: bytes, box: bytes, purpose: bytes) -> bytes:
        _, incoming = self._channels(dealer)
        try:
            return incoming.decrypt(box[:NONCE_BYTES], box[NONCE_BYTES:], purpose)
        except InvalidTag:
            return b""

    def _derive_secrets(self, round: int, salt: bytes) -> _Secrets:
        both = self._keys.derive(b"fedmq mask secrets" + round.to_bytes(8) + salt + self._fleet)
        own, pair = shamir.to_element(both[:SHARE_BYTES]), shamir.to_element(both[SHARE_BYTES:])
        return _Secrets(own, pair, MaskKey(pair))

    def _open_channels(self, other: bytes) -> tuple[ChaCha20Poly1305, ChaCha20Poly1305]:
        """To and from the device whose enrolled key is `other`."""
        own = self._keys.public.sealing
        try:
            shared = self._keys.agree(other)
        except ValueError:
            raise Dropped("misshapen") from None
        outgoing, incoming = (
            ChaCha20Poly1305(derive_key(shared, b"fedmq channel" + ends + self._fleet))
            for ends in (own + other, other + own)
        )
        return outgoing, incoming


def _purpose(round: int, mask_key: bytes) -> bytes:
    return round.to_bytes(8) + mask_key
