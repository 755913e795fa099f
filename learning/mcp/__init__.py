"""The tools that an agent may call, and the protocol that carries them."""
