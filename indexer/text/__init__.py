"""Works on plain text: words, stems, dates, token counts and phrasing."""
