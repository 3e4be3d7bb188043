// A small library with a little of everything that gives names, as the ELF fuzzer's seed.
	.text
	.globl _Z1fi, _Z1fd, label
start:
	.irp name, _Z1fi, _Z1fd
	.type \name, @function
\name:	.cfi_startproc
#ifdef __x86_64__
	call puts@plt
#else
	bl puts
#endif
	.cfi_endproc
	.size \name, . - \name
	.endr
label:	.skip 16
end:

	.section .gopclntab, "a"
table:	.long 0xfffffff1
	.byte 0, 0, 1, 8
	.quad 1, 0, 0, names - table, 0, 0, 0, functions - table
functions:
	.long 0, description - functions, end - start, 0
description:
	.long 0, 0
names:	.asciz "main.main"
