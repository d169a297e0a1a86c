"""What an Ethereum validator signs."""
