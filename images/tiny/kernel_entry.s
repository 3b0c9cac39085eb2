# Stands in for the kernel's decompressor in the image that uncompress_kernel.py writes.
#
# The kernel's own set-up code jumps here, to 1 MiB, in 32-bit mode with the boot parameters in %esi. This
# moves the kernel to the address that it was linked for and enters it as Linux's 64-bit boot protocol asks:
# long mode, low memory mapped one to one, flat segments 0x10 and 0x18, and %rsi unchanged.

        .set CODE_SEGMENT, 0x10
        .set DATA_SEGMENT, 0x18
        .set PRESENT_WRITABLE, 0x03
        .set LARGE_PAGE, 0x80
        .set CR4_PAE, 1 << 5
        .set EFER, 0xc0000080
        .set EFER_LONG_MODE, 1 << 8
        .set CR0_PAGING, 1 << 31

        .text
        .code32
        .globl _start
_start:
        cli
        mov %esi, %ebx

        # The two ranges overlap, so copy from the end.
        mov kernel_size, %ecx
        mov kernel_address, %edi
        lea kernel - 4(%ecx), %esi
        lea -4(%edi, %ecx), %edi
        shr $2, %ecx
        std
        rep movsl
        cld

        mov kernel_address, %edi
        add kernel_size, %edi
        mov zeros_size, %ecx
        shr $2, %ecx
        xor %eax, %eax
        rep stosl

        lgdt gdt_pointer
        mov $DATA_SEGMENT, %eax
        mov %eax, %ds
        mov %eax, %es
        mov %eax, %ss
        mov $CR4_PAE, %eax
        mov %eax, %cr4
        mov $top_table, %eax
        mov %eax, %cr3
        mov $EFER, %ecx
        rdmsr
        or $EFER_LONG_MODE, %eax
        wrmsr
        mov %cr0, %eax
        or $CR0_PAGING, %eax
        mov %eax, %cr0
        mov kernel_entry, %eax
        ljmp $CODE_SEGMENT, $long_mode

        .code64
long_mode:
        mov %ebx, %esi
        mov %eax, %eax          # the upper halves are undefined after the switch
        jmp *%rax

        .balign 8
gdt:    .quad 0, 0, 0x00af9b000000ffff, 0x00cf93000000ffff
gdt_pointer:
        .word gdt_pointer - gdt - 1
        .long gdt

        # The first GiB, in pages of 2 MiB.
        .balign 4096
top_table:
        .long middle_table + PRESENT_WRITABLE, 0
        .balign 4096, 0
middle_table:
        .long page_table + PRESENT_WRITABLE, 0
        .balign 4096, 0
page_table:
        .set page, 0
        .rept 512
        .quad page << 21 | LARGE_PAGE | PRESENT_WRITABLE
        .set page, page + 1
        .endr

        # uncompress_kernel.py appends these four words, and then the kernel.
appended:
        .set kernel_address, appended
        .set kernel_entry, appended + 4
        .set kernel_size, appended + 8
        .set zeros_size, appended + 12
        .set kernel, appended + 16
