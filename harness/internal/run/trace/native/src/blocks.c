// The live blocks, by address. They are in the process's own memory, in hash tables that grow up to a bound.
//
// A bucket has a byte of each block's hash in one word, so a search or a removal takes a few steps
// whose branches the processor can foresee. Probing slot by slot cost as much as walking the stack.

// That bound is 128 MiB, for about 5 million blocks.
enum { SHARD_BITS = 6, FEWEST_BUCKETS = 1 << 5, MOST_BUCKETS = 1 << 14, SLOTS = 7, MOST_PER_BUCKET = 5 };

struct block {
  uintptr_t address;
  struct charge charge;
};

struct bucket {
  uint64_t tags;     // a byte for each slot; zero for a free one
  uint64_t passed;   // how many blocks found this bucket full, and lie in a later one
  struct block slots[SLOTS];
};

static struct shard {
  _Atomic bool locked;
  size_t bucket_count, used;
  struct bucket *buckets;
} __attribute__((aligned(64))) shards[1 << SHARD_BITS];

static const uint64_t EACH_SLOT = 0x0001010101010101;

INLINE struct shard *shard_of(uint64_t hash) { return &shards[hash >> (64 - SHARD_BITS)]; }

INLINE uint64_t tag_of(uint64_t hash) { return (hash >> 48 & 0xff) | 0x80; }

INLINE struct bucket *bucket_at(const struct shard *shard, uint64_t index) {
  return &shard->buckets[index & (shard->bucket_count - 1)];
}

INLINE int first_slot(uint64_t marks) { return __builtin_ctzll(marks) / 8; }

INLINE void lock_shard(struct shard *shard) {
  while (!is_alone() && UNLIKELY(atomic_exchange_explicit(&shard->locked, true, memory_order_acquire))) {
    sched_yield();
  }
}

INLINE void unlock_shard(struct shard *shard) { atomic_store_explicit(&shard->locked, false, memory_order_release); }

// Takes a block out, and gives what it was charged as. Its site is zero if the shard does not have it.
INLINE struct charge take_block(struct shard *shard, uintptr_t address, uint64_t hash) {
  for (size_t steps = 0; steps < shard->bucket_count; steps++) {
    struct bucket *bucket = bucket_at(shard, hash + steps);
    // This marks each slot that has the tag, and may mark others that are in use.
    uint64_t differences = bucket->tags ^ tag_of(hash) * EACH_SLOT;
    for (uint64_t marks = (differences - EACH_SLOT) & ~differences & EACH_SLOT << 7; marks; marks &= marks - 1) {
      int slot = first_slot(marks);
      if (LIKELY(bucket->slots[slot].address == address)) {
        bucket->tags &= ~((uint64_t)0xff << 8 * slot);
        while (UNLIKELY(steps > 0)) {
          bucket_at(shard, hash + --steps)->passed--;
        }
        shard->used--;
        return bucket->slots[slot].charge;
      }
    }
    if (LIKELY(!bucket->passed)) {
      break;
    }
  }
  return (struct charge){0};
}

// The shard must have room.
INLINE void put_block(struct shard *shard, struct block block, uint64_t hash) {
  for (uint64_t index = hash;; index++) {
    struct bucket *bucket = bucket_at(shard, index);
    uint64_t free_slots = ~bucket->tags & EACH_SLOT << 7;
    if (LIKELY(free_slots)) {
      int slot = first_slot(free_slots);
      bucket->tags |= tag_of(hash) << 8 * slot;
      bucket->slots[slot] = block;
      shard->used++;
      return;
    }
    bucket->passed++;
  }
}

static __attribute__((noinline)) bool grow_shard(struct shard *shard) {
  struct bucket *old = shard->buckets;
  size_t old_count = shard->bucket_count;
  size_t count = old ? 2 * old_count : FEWEST_BUCKETS;
  int saved_errno = errno;
  struct bucket *buckets = count <= MOST_BUCKETS ? map_private(count * sizeof *buckets) : NULL;
  errno = saved_errno;
  if (!buckets) {
    return false;
  }
  shard->buckets = buckets;
  // A fork may come at any moment, and its child unmaps what these two say.
  atomic_signal_fence(memory_order_seq_cst);
  shard->bucket_count = count;
  shard->used = 0;
  for (size_t i = 0; i < old_count; i++) {
    for (uint64_t marks = old[i].tags & EACH_SLOT << 7; marks; marks &= marks - 1) {
      struct block block = old[i].slots[first_slot(marks)];
      put_block(shard, block, mix(block.address));
    }
  }
  if (old) {
    next.munmap(old, old_count * sizeof *old);
  }
  ADD(process.ledger->header.table_bytes, (count - old_count) * sizeof *buckets);
  return true;
}

static void reset_blocks(void) {
  for (size_t i = 0; i < LENGTH(shards); i++) {
    if (shards[i].bucket_count) {
      next.munmap(shards[i].buckets, shards[i].bucket_count * sizeof(struct bucket));
    }
    shards[i] = (struct shard){0};
  }
}

// A small table grows sooner, as a full bucket costs time and its memory is little.
INLINE bool needs_room(const struct shard *shard) {
  return shard->used >= (shard->bucket_count < MOST_BUCKETS / 8 ? 3 : MOST_PER_BUCKET) * shard->bucket_count;
}

INLINE void add_block(uintptr_t address, struct charge charge) {
  uint64_t hash = mix(address);
  struct shard *shard = shard_of(hash);
  lock_shard(shard);
  // One that is there already was freed in some way that no wrapper sees.
  struct charge stale = take_block(shard, address, hash);
  if (UNLIKELY(stale.site)) {
    count_live(stale, -1);
  }
  if (LIKELY(!needs_room(shard)) || grow_shard(shard)) {
    put_block(shard, (struct block){address, charge}, hash);
    count_live(charge, 1);
  } else {
    ADD(process.ledger->header.lost_blocks, 1);
  }
  unlock_shard(shard);
}

// Gives what the block was charged as. Its site is zero if the ledger did not have it.
INLINE struct charge remove_block(uintptr_t address) {
  uint64_t hash = mix(address);
  struct shard *shard = shard_of(hash);
  lock_shard(shard);
  struct charge charge = take_block(shard, address, hash);
  if (LIKELY(charge.site)) {
    count_live(charge, -1);
  }
  unlock_shard(shard);
  return charge;
}
