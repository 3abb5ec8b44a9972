"""One .po file for each language, their reader, and the tool that keeps them in step with the source."""
