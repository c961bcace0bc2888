"""LizarMong: a Ring-LWE key and a Ring-LWR ciphertext over bytes, with sparse ternary secrets and the XE5 code."""
