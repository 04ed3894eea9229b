# The host side of twice.obj and twice.dll, with the names that Microsoft's compiler would give.
.text
.globl "?__device_stub__Z5twicePfi@@YAXPEAMH@Z"
"?__device_stub__Z5twicePfi@@YAXPEAMH@Z": .fill 48, 1, 0xc3
.data
.fill 1000, 1, 7
.section .nv_fatbin, "a"
.incbin "twice.fatbin"
