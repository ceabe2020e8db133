"""The program that works Chromium inside a sandbox. It is copied there, so its modules import only relatively."""
