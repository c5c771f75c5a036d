// The executable and the libraries that are loaded.

struct module {
  const char *name; // empty for the executable
  uintptr_t base;
  const uint8_t *frame_index; // its .eh_frame_hdr, or NULL
};

struct module_search {
  uintptr_t address;
  struct module *found;
};

static int match_module(struct dl_phdr_info *info, size_t size, void *data) {
  (void)size;
  struct module_search *search = data;
  struct module module = {info->dlpi_name, info->dlpi_addr, NULL};
  bool contains = false;
  for (int i = 0; i < info->dlpi_phnum; i++) {
    const Elf64_Phdr *segment = &info->dlpi_phdr[i];
    uintptr_t start = info->dlpi_addr + segment->p_vaddr;
    if (segment->p_type == PT_LOAD && search->address - start < segment->p_memsz) {
      contains = true;
    } else if (segment->p_type == PT_GNU_EH_FRAME) {
      module.frame_index = (const uint8_t *)start;
    }
  }
  if (contains) {
    *search->found = module;
  }
  return contains;
}

// From glibc 2.35. It takes no lock, so it also works in a child that was forked
// while another thread held the loader's.
struct found_object {
  unsigned long long flags;
  void *start, *end;
  struct link_map *library;
  void *frame_index;
  unsigned long long reserved[7];
};
static int (*find_object)(void *, struct found_object *);

// The caller must hold none of our locks, as this may take the loader's.
static bool find_module(uintptr_t address, struct module *found) {
  if (!find_object) {
    struct module_search search = {address, found};
    return dl_iterate_phdr(match_module, &search);
  }
  struct found_object object;
  if (find_object((void *)address, &object) != 0) {
    return false;
  }
  *found = (struct module){object.library->l_name, object.library->l_addr, object.frame_index};
  return true;
}

// Writes the file's path without links, which gpusoak could not follow in a container.
// One thread at a time may call it.
static void write_module_path(const struct module *module, char path[PATH_SIZE]) {
  static char resolved_path[PATH_MAX];
  const char *name = module->name[0] ? module->name : "/proc/self/exe";
  snprintf(path, PATH_SIZE, "%.1023s", realpath(name, resolved_path) ? resolved_path : name);
}

static int match_go_note(struct dl_phdr_info *info, size_t size, void *found) {
  (void)size;
  for (int i = 0; i < info->dlpi_phnum; i++) {
    const Elf64_Phdr *segment = &info->dlpi_phdr[i];
    const char *at = (const char *)(info->dlpi_addr + segment->p_vaddr);
    const char *end = at + segment->p_memsz;
    while (segment->p_type == PT_NOTE && at + sizeof(Elf64_Nhdr) < end) {
      const Elf64_Nhdr *note = (const Elf64_Nhdr *)at;
      const char *owner = at + sizeof *note;
      if (strcmp(owner, "Go") == 0) {
        *(bool *)found = true;
      }
      at = owner + ((note->n_namesz + 3) & ~3u) + ((note->n_descsz + 3) & ~3u);
    }
  }
  return 1; // the executable comes first
}

// A Go program has a note with its build ID. One that was built without, but with cgo, exports this function.
static bool is_go_program(void) {
  bool found = dlsym(RTLD_DEFAULT, "_cgo_topofstack");
  dl_iterate_phdr(match_go_note, &found);
  return found;
}

static bool is_loader(uintptr_t pc) {
  uintptr_t base = getauxval(AT_BASE);
  const Elf64_Ehdr *header = (const Elf64_Ehdr *)base;
  for (int i = 0; header && i < header->e_phnum; i++) {
    const Elf64_Phdr *segment = (const Elf64_Phdr *)(base + header->e_phoff) + i;
    if (segment->p_type == PT_LOAD && pc - base - segment->p_vaddr < segment->p_memsz) {
      return true;
    }
  }
  return false;
}
