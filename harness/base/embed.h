/* Files that the program carries inside itself, so that it works wherever it is copied. */
#pragma once

/* Defines `name` as the bytes of a file and a zero, aligned for any use. The file's path is from
 * the root of the repository. The Makefile must list the file as a prerequisite of the object. */
#define EMBED_FILE(name, path)                                                                     \
    __asm__(".pushsection .rodata\n.balign 16\n" #name ": .incbin \"" path                         \
            "\"\n.byte 0\n.popsection");                                                           \
    extern const char name[] __attribute__((visibility("hidden"))) /* NOLINT(bugprone-macro-*) */
