"""From files to chunks. These run away from the gateway, so they import each other only relatively."""
