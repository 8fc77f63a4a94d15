/* The loader is a part of this program, so that a lone hardtack-run has it. */
    .section .rodata
    .globl loader_start, loader_end
loader_start:
    .incbin "hardtack-loader"
loader_end:
    .section .note.GNU-stack, "", @progbits
