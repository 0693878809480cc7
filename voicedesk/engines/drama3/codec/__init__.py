"""Drama 3's causal codec: ten codes per frame to audio, and back."""

from voicedesk.engines.drama3.codec.convert import convert_codec
from voicedesk.engines.drama3.codec.decoder import CodecDecoder, SavedCodec
from voicedesk.engines.drama3.codec.encoder import encode
from voicedesk.engines.drama3.codec.layout import CODEBOOKS, FRAME_SAMPLES, RATE_HZ

__all__ = ["CODEBOOKS", "FRAME_SAMPLES", "RATE_HZ", "CodecDecoder", "SavedCodec", "convert_codec", "encode"]
