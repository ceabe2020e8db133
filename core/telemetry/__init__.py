"""What this process tells those who operate it: counts, and spans. Neither ever holds what people or models wrote."""
