/*
 * Windows PowerShell takes what a program prints for text. Its `>` and Out-File decode the bytes by a code page, end
 * each line with CRLF, and store the result as UTF-16 or UTF-8. That cannot be undone, but ASCII's control characters
 * come through, and they tell such a file from real text.
 */
#pragma once

#include "base/cursor.h"

#define REDIRECTION_DAMAGE "binary data damaged by PowerShell's `>` or Out-File, which store it as text"

/* Judges a file's leading bytes. */
bool redirection_has_damaged(struct cursor head);
