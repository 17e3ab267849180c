"""A GGUF file, run by llama.cpp. It shows the block its states, and takes no edit."""
