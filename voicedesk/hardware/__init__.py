"""Which backend each model runs on: trials, validation, measurements and placement."""
