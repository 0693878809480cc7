"""Words to phonemes with eSpeak NG, for the voices that read phonemes."""
