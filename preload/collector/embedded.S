/* The collector's executable, as data inside libprof.so. */
    .section .rodata.collector, "a"
    .balign 4096
    .globl collector_image, collector_image_end
    .hidden collector_image, collector_image_end
collector_image:
    .incbin COLLECTOR_PATH
collector_image_end:
    .section .note.GNU-stack, "", @progbits
