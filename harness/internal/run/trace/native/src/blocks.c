// The live blocks, by address. They are in the process's own memory, in hash tables that grow up to a bound.

// That bound is 128 MiB, for about 6 million blocks.
enum { SHARD_BITS = 6, FEWEST_SLOTS = 1 << 8, MOST_SLOTS = 1 << 17 };

struct block {
  uintptr_t address; // zero in a free slot
  struct charge charge;
};

static struct shard {
  _Atomic bool locked;
  size_t slot_count, used;
  struct block *slots;
} __attribute__((aligned(64))) shards[1 << SHARD_BITS];

// Neighbours share a shard and lie near each other in it, which spares the processor's caches.
enum { NEIGHBOUR_BITS = 8 };

INLINE struct shard *shard_of(uintptr_t address) { return &shards[mix(address >> NEIGHBOUR_BITS) >> (64 - SHARD_BITS)]; }

INLINE size_t home_slot(const struct shard *shard, uintptr_t address) {
  return (mix(address >> NEIGHBOUR_BITS) + (address >> 5 & 7)) & (shard->slot_count - 1);
}

INLINE void lock_shard(struct shard *shard) {
  while (!is_alone() && UNLIKELY(atomic_exchange_explicit(&shard->locked, true, memory_order_acquire))) {
    sched_yield();
  }
}

INLINE void unlock_shard(struct shard *shard) { atomic_store_explicit(&shard->locked, false, memory_order_release); }

// Gives the slot that has the address, or else the free one for it.
INLINE size_t find_block(const struct shard *shard, uintptr_t address) {
  size_t i = home_slot(shard, address);
  while (shard->slots[i].address && shard->slots[i].address != address) {
    i = (i + 1) & (shard->slot_count - 1);
  }
  return i;
}

static __attribute__((noinline)) bool grow_shard(struct shard *shard) {
  struct block *old = shard->slots;
  size_t old_count = shard->slot_count;
  size_t count = old ? 2 * old_count : FEWEST_SLOTS;
  int saved_errno = errno;
  struct block *slots = count <= MOST_SLOTS ? map_private(count * sizeof *slots) : NULL;
  errno = saved_errno;
  if (!slots) {
    return false;
  }
  shard->slots = slots;
  // A fork may come at any moment, and its child unmaps what these two say.
  atomic_thread_fence(memory_order_seq_cst);
  shard->slot_count = count;
  for (size_t i = 0; i < old_count; i++) {
    if (old[i].address) {
      slots[find_block(shard, old[i].address)] = old[i];
    }
  }
  if (old) {
    next.munmap(old, old_count * sizeof *old);
  }
  ADD(process.ledger->header.table_bytes, (count - old_count) * sizeof *slots);
  return true;
}

static void reset_blocks(void) {
  for (size_t i = 0; i < LENGTH(shards); i++) {
    if (shards[i].slot_count) {
      next.munmap(shards[i].slots, shards[i].slot_count * sizeof(struct block));
    }
    shards[i] = (struct shard){0};
  }
}

INLINE void add_block(uintptr_t address, struct charge charge) {
  struct shard *shard = shard_of(address);
  lock_shard(shard);
  if (UNLIKELY(4 * shard->used >= 3 * shard->slot_count) && !grow_shard(shard)) {
    ADD(process.ledger->header.lost_blocks, 1);
    unlock_shard(shard);
    return;
  }
  struct block *block = &shard->slots[find_block(shard, address)];
  if (UNLIKELY(block->address)) {
    count_live(block->charge, -1); // it was freed in some way that no wrapper sees
  } else {
    shard->used++;
  }
  *block = (struct block){address, charge};
  count_live(charge, 1);
  unlock_shard(shard);
}

// Moves later blocks up into a freed slot, so that no search stops short of one.
INLINE void close_gap(struct shard *shard, size_t gap) {
  size_t mask = shard->slot_count - 1;
  for (size_t i = (gap + 1) & mask; shard->slots[i].address; i = (i + 1) & mask) {
    size_t from_home = (i - home_slot(shard, shard->slots[i].address)) & mask;
    if (from_home >= ((i - gap) & mask)) {
      shard->slots[gap] = shard->slots[i];
      gap = i;
    }
  }
  shard->slots[gap].address = 0;
}

// Gives what the block was charged as. Its site is zero if the ledger did not have it.
INLINE struct charge remove_block(uintptr_t address) {
  struct shard *shard = shard_of(address);
  struct charge charge = {0};
  lock_shard(shard);
  if (LIKELY(shard->used)) {
    size_t slot = find_block(shard, address);
    if (LIKELY(shard->slots[slot].address)) {
      charge = shard->slots[slot].charge;
      count_live(charge, -1);
      close_gap(shard, slot);
      shard->used--;
    }
  }
  unlock_shard(shard);
  return charge;
}
