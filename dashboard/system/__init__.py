"""What a process needs from its host: files, threads, logs, CAs and the database. Every layer may import it."""
