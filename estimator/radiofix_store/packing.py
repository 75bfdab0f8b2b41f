"""Writing msgpack with msgspec, which costs far less than the msgpack package for a small value."""

from operator import methodcaller

import msgspec

pack = msgspec.msgpack.Encoder(enc_hook=methodcaller("item")).encode  # for numpy's scalars
