"""Drama 3's causal codec: ten codes a frame to sound, and back."""

from voicedesk.engines.drama3.codec.convert import convert_codec
from voicedesk.engines.drama3.codec.decoder import CodecDecoder, SavedCodec
from voicedesk.engines.drama3.codec.encoder import encode
from voicedesk.engines.drama3.codec.layout import BOOKS, FRAME_SAMPLES, RATE_HZ

__all__ = ["BOOKS", "FRAME_SAMPLES", "RATE_HZ", "CodecDecoder", "SavedCodec", "convert_codec", "encode"]
