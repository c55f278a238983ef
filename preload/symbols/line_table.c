#include "preload/symbols/line_table.h"

#include "preload/symbols/line_header.h"

#include <dwarf.h>
#include <libiberty/libiberty.h>
#include <limits.h>
#include <stdlib.h>

struct row {
    uint64_t address;
    uint32_t file_number, line;
};

/* Rows of rising addresses. The last one only marks the end. */
struct sequence {
    size_t first_row, row_count;
};

struct line_table {
    struct line_header header;
    struct name_pool *names;
    struct row *rows;
    size_t row_count, row_capacity;
    struct range_index sequences; /* A range's value is a packed struct sequence. */
};

struct machine {
    struct line_table *table;
    const struct dwarf_file *file;
    struct cursor program;
    struct row registers;
    size_t first_row;
    bool went_backwards;
};

static uint64_t pack(struct sequence sequence) {
    return (uint64_t)sequence.first_row << 32 | sequence.row_count;
}

static struct sequence unpack(uint64_t value) {
    return (struct sequence){.first_row = value >> 32, .row_count = (uint32_t)value};
}

static void start_sequence(struct machine *machine) {
    machine->registers = (struct row){.file_number = 1, .line = 1};
    machine->first_row = machine->table->row_count;
    machine->went_backwards = false;
}

/* Of several rows for one address, only the last describes the instruction there. */
static void emit_row(struct machine *machine) {
    struct line_table *table = machine->table;
    if (table->row_count > machine->first_row) {
        uint64_t previous_address = table->rows[table->row_count - 1].address;
        machine->went_backwards |= previous_address > machine->registers.address;
        if (previous_address == machine->registers.address)
            table->row_count--;
    }
    if (table->row_count == table->row_capacity) {
        table->row_capacity = 2 * table->row_capacity + 64;
        table->rows = XRESIZEVEC(struct row, table->rows, table->row_capacity);
    }
    table->rows[table->row_count++] = machine->registers;
}

static void end_sequence(struct machine *machine) {
    struct line_table *table = machine->table;
    emit_row(machine);
    struct sequence sequence = {machine->first_row, table->row_count - machine->first_row};
    uint64_t start = table->rows[sequence.first_row].address;
    if (!machine->went_backwards && dwarf_file_has_code_at(machine->file, start))
        range_index_add(&table->sequences, start, machine->registers.address, pack(sequence));
    else
        table->row_count = sequence.first_row;
    start_sequence(machine);
}

static void run_extended_opcode(struct machine *machine) {
    struct cursor operation = cursor_take(&machine->program, cursor_uleb128(&machine->program));
    unsigned opcode = cursor_unsigned(&operation, 1);
    if (opcode == DW_LNE_end_sequence)
        end_sequence(machine);
    else if (opcode == DW_LNE_set_address)
        machine->registers.address = cursor_unsigned(&operation, cursor_remaining(&operation));
}

static uint64_t special_address_advance(const struct line_header *header, unsigned opcode) {
    return (opcode - header->opcode_base) / header->line_range * header->instruction_size;
}

static void run_opcode(struct machine *machine, unsigned opcode) {
    const struct line_header *header = &machine->table->header;
    struct row *registers = &machine->registers;
    struct cursor *program = &machine->program;
    if (opcode >= header->opcode_base) {
        registers->address += special_address_advance(header, opcode);
        registers->line += header->line_base + (opcode - header->opcode_base) % header->line_range;
        emit_row(machine);
        return;
    }
    switch (opcode) {
    case 0:
        run_extended_opcode(machine);
        break;
    case DW_LNS_copy:
        emit_row(machine);
        break;
    case DW_LNS_advance_pc:
        registers->address += cursor_uleb128(program) * header->instruction_size;
        break;
    case DW_LNS_advance_line:
        registers->line += (uint32_t)cursor_sleb128(program);
        break;
    case DW_LNS_set_file:
        registers->file_number = cursor_uleb128(program);
        break;
    case DW_LNS_const_add_pc:
        registers->address += special_address_advance(header, UINT8_MAX);
        break;
    case DW_LNS_fixed_advance_pc:
        registers->address += cursor_unsigned(program, 2);
        break;
    default:
        for (unsigned i = 0; i < header->operand_counts.next[opcode - 1]; i++)
            cursor_uleb128(program);
    }
}

struct line_table *line_table_read(const struct dwarf_file *file, Dwarf_Die *unit,
                                   struct name_pool *names) {
    struct line_table *table = XCNEW(struct line_table);
    table->names = names;
    if (!line_header_read(file, unit, &table->header))
        return table;
    struct machine machine = {.table = table, .file = file, .program = table->header.program};
    start_sequence(&machine);
    while (cursor_remaining(&machine.program) > 0)
        run_opcode(&machine, cursor_unsigned(&machine.program, 1));
    range_index_sort(&table->sequences);
    return table;
}

void line_table_destroy(struct line_table *table) {
    line_header_free(&table->header);
    range_index_free(&table->sequences);
    free(table->rows);
    free(table);
}

/* A row reaches to the next one. */
static int compare_address_to_row(const void *key, const void *element) {
    uint64_t address = *(const uint64_t *)key;
    const struct row *row = element;
    return address < row[0].address ? -1 : address >= row[1].address;
}

bool line_table_find(struct line_table *table, uint64_t address, struct source_position *position) {
    const struct range *range = range_index_find(&table->sequences, address);
    if (!range)
        return false;
    struct sequence sequence = unpack(range->value);
    const struct row *row = bsearch(&address, table->rows + sequence.first_row,
                                    sequence.row_count - 1, sizeof *row, compare_address_to_row);
    if (!row)
        return false;
    position->file = line_table_file(table, row->file_number);
    position->line = row->line <= INT_MAX ? (int)row->line : 0;
    return true;
}

const char *line_table_file(struct line_table *table, uint64_t number) {
    return line_header_path(&table->header, number, table->names);
}
