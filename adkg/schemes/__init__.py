"""What a key is for: signatures, decryption, coins, and other tools' formats."""
