"""Planning which models to get, and downloading, importing and installing them."""
