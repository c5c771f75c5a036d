// Reads from a module's .eh_frame how to get from a frame to its caller's. The format is that of the
// Linux Standard Base, and the instructions are DWARF's call frame information. General unwinders
// do this again for each frame of each stack, and that is where their time goes.

enum frame_base {
  OUTERMOST, // or described by an expression, as a signal's frame is
  ABOVE_SP,
  ABOVE_BP,
  UNDESCRIBED, // in a module, but not in its .eh_frame, as Go's code is
};

// A frame's top is just above its return address.
struct frame_rule {
  enum frame_base base;
  int64_t top;      // from the base register
  int64_t saved_bp; // from the top; zero if the function leaves rbp alone
};

enum { REGISTER_BP = 6, REGISTER_SP = 7, REGISTER_RETURN = 16 };

static uint64_t read_unsigned(const uint8_t **at) {
  uint64_t value = 0;
  for (unsigned shift = 0;; shift += 7) {
    uint8_t byte = *(*at)++;
    value |= (uint64_t)(byte & 0x7f) << (shift & 63);
    if (byte < 0x80) {
      return value;
    }
  }
}

static int64_t read_signed(const uint8_t **at) {
  const uint8_t *start = *at;
  uint64_t value = read_unsigned(at);
  size_t bits = 7 * (*at - start);
  bool negative = bits < 64 && (value >> (bits - 1) & 1);
  return negative ? value | UINT64_MAX << bits : value;
}

static uint64_t read_fixed(const uint8_t **at, size_t size) {
  uint64_t value = 0;
  memcpy(&value, *at, size);
  *at += size;
  return value;
}

// Reads a number in one of the DW_EH_PE encodings, without adding what it is relative to.
static int64_t read_encoded(const uint8_t **at, uint8_t encoding) {
  switch (encoding & 0x0f) {
  case 0x01:
    return read_unsigned(at);
  case 0x09:
    return read_signed(at);
  case 0x02:
  case 0x0a:
    return (int16_t)read_fixed(at, 2);
  case 0x03:
  case 0x0b:
    return (int32_t)read_fixed(at, 4);
  default:
    return read_fixed(at, 8);
  }
}

// Gives the entry of the last function that starts at or before the address, or NULL.
static const uint8_t *find_entry(const uint8_t *index, uintptr_t address, uintptr_t *function_start) {
  enum { RELATIVE_INT32 = 0x3b }; // what every linker writes
  if (!index || index[0] != 1 || index[3] != RELATIVE_INT32) {
    return NULL;
  }
  const uint8_t *at = index + 4;
  read_encoded(&at, index[1]);
  size_t high = read_encoded(&at, index[2]);
  const struct {
    int32_t start, entry;
  } *table = (const void *)at;
  size_t low = 0;
  while (low < high) {
    size_t middle = (low + high) / 2;
    if ((uintptr_t)index + table[middle].start <= address) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  if (low == 0) {
    return NULL;
  }
  *function_start = (uintptr_t)index + table[low - 1].start;
  return (const uint8_t *)((uintptr_t)index + table[low - 1].entry);
}

// The part that many entries have in common, which the standard calls a CIE.
struct common_entry {
  const uint8_t *instructions, *end;
  uint64_t code_factor;
  int64_t data_factor;
  uint8_t address_encoding;
  bool has_extra_data;
};

static struct common_entry read_common_entry(const uint8_t *at) {
  struct common_entry common = {0};
  size_t length = read_fixed(&at, 4);
  common.end = at + length;
  at += 5; // its ID and version
  const char *extras = (const char *)at;
  at += strlen(extras) + 1;
  common.code_factor = read_unsigned(&at);
  common.data_factor = read_signed(&at);
  read_unsigned(&at); // the register of the return address
  common.instructions = at;
  common.has_extra_data = extras[0] == 'z';
  if (!common.has_extra_data) {
    return common;
  }
  length = read_unsigned(&at);
  common.instructions = at + length;
  for (const char *extra = extras + 1; *extra; extra++) {
    if (*extra == 'R') {
      common.address_encoding = *at++;
    } else if (*extra == 'L') {
      at++;
    } else if (*extra == 'P') {
      uint8_t encoding = *at++;
      read_encoded(&at, encoding);
    }
  }
  return common;
}

struct frame_state {
  uint64_t base_register; // UINT64_MAX for an expression
  int64_t top, saved_bp;
  bool bp_is_lost, return_is_lost;
};

struct interpreter {
  struct common_entry common;
  uint64_t distance; // from the instructions' present address to the one that is asked about
  struct frame_state state, remembered[8];
  size_t depth;
};

static void set_saved(struct frame_state *state, uint64_t number, int64_t offset) {
  if (number == REGISTER_BP) {
    state->saved_bp = offset;
    state->bp_is_lost = false;
  } else if (number == REGISTER_RETURN) {
    state->return_is_lost = offset != -8;
  }
}

static void set_lost(struct frame_state *state, uint64_t number) {
  state->bp_is_lost |= number == REGISTER_BP;
  state->return_is_lost |= number == REGISTER_RETURN;
}

static void restore(struct frame_state *state, uint64_t number) {
  set_saved(state, number, number == REGISTER_RETURN ? -8 : 0);
}

// Reports false once the instructions are past the address.
static bool advance(struct interpreter *in, uint64_t steps) {
  uint64_t distance = steps * in->common.code_factor;
  if (distance > in->distance) {
    return false;
  }
  in->distance -= distance;
  return true;
}

static void skip_expression(const uint8_t **at) {
  size_t length = read_unsigned(at);
  *at += length;
}

// Carries one instruction out. Reports false if no more are needed.
static bool interpret(struct interpreter *in, const uint8_t **at) {
  struct frame_state *state = &in->state;
  int64_t factor = in->common.data_factor;
  uint8_t code = *(*at)++;
  uint64_t number = code & 0x3f;
  switch (code < 0x40 ? code : code & 0xc0) {
  case 0x00: // nop
    return true;
  case 0x40: // advance_loc
    return advance(in, number);
  case 0x02: // advance_loc1, 2 and 4
  case 0x03:
  case 0x04:
    return advance(in, read_fixed(at, 1 << (code - 0x02)));
  case 0x80: // offset
    set_saved(state, number, (int64_t)read_unsigned(at) * factor);
    return true;
  case 0x05: // offset_extended
    number = read_unsigned(at);
    set_saved(state, number, (int64_t)read_unsigned(at) * factor);
    return true;
  case 0x11: // offset_extended_sf
    number = read_unsigned(at);
    set_saved(state, number, read_signed(at) * factor);
    return true;
  case 0xc0: // restore
    restore(state, number);
    return true;
  case 0x06: // restore_extended
  case 0x08: // same_value
    restore(state, read_unsigned(at));
    return true;
  case 0x07: // undefined
    set_lost(state, read_unsigned(at));
    return true;
  case 0x09: // register
  case 0x14: // val_offset
  case 0x15: // val_offset_sf
    set_lost(state, read_unsigned(at));
    read_unsigned(at);
    return true;
  case 0x10: // expression
  case 0x16: // val_expression
    set_lost(state, read_unsigned(at));
    skip_expression(at);
    return true;
  case 0x0a: // remember_state
    in->remembered[in->depth++ % LENGTH(in->remembered)] = *state;
    return true;
  case 0x0b: // restore_state
    *state = in->remembered[--in->depth % LENGTH(in->remembered)];
    return true;
  case 0x0c: // def_cfa
    state->base_register = read_unsigned(at);
    state->top = read_unsigned(at);
    return true;
  case 0x12: // def_cfa_sf
    state->base_register = read_unsigned(at);
    state->top = read_signed(at) * factor;
    return true;
  case 0x0d: // def_cfa_register
    state->base_register = read_unsigned(at);
    return true;
  case 0x0e: // def_cfa_offset
    state->top = read_unsigned(at);
    return true;
  case 0x13: // def_cfa_offset_sf
    state->top = read_signed(at) * factor;
    return true;
  case 0x0f: // def_cfa_expression
    state->base_register = UINT64_MAX;
    skip_expression(at);
    return true;
  case 0x2e: // GNU_args_size
    read_unsigned(at);
    return true;
  default:
    state->return_is_lost = true;
    return false;
  }
}

static void interpret_all(struct interpreter *in, const uint8_t *at, const uint8_t *end) {
  while (at < end && interpret(in, &at)) {
  }
}

// Gives the rule for the frame that a call at this address was made from.
static struct frame_rule find_frame_rule(uintptr_t address) {
  struct module module;
  if (!find_module(address, &module)) {
    return (struct frame_rule){.base = OUTERMOST};
  }
  uintptr_t function_start;
  const uint8_t *at = find_entry(module.frame_index, address, &function_start);
  if (!at) {
    return (struct frame_rule){.base = UNDESCRIBED};
  }
  size_t length = read_fixed(&at, 4);
  const uint8_t *end = at + length;
  const uint8_t *pointer = at;
  struct interpreter in = {.distance = address - function_start};
  in.common = read_common_entry(pointer - read_fixed(&at, 4));
  read_encoded(&at, in.common.address_encoding);
  if (in.distance >= (uint64_t)read_encoded(&at, in.common.address_encoding)) {
    return (struct frame_rule){.base = UNDESCRIBED};
  }
  if (in.common.has_extra_data) {
    skip_expression(&at);
  }
  interpret_all(&in, in.common.instructions, in.common.end);
  interpret_all(&in, at, end);

  struct frame_state state = in.state;
  bool has_plain_base = state.base_register == REGISTER_SP || state.base_register == REGISTER_BP;
  if (!has_plain_base || state.return_is_lost || state.bp_is_lost) {
    return (struct frame_rule){.base = OUTERMOST};
  }
  return (struct frame_rule){state.base_register == REGISTER_SP ? ABOVE_SP : ABOVE_BP, state.top, state.saved_bp};
}
