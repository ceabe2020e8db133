"""From files to chunks. These run away from the gateway: the host imports only chunk, bounds, formats and layouts."""
