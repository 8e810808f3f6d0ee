/* Reductions in the fixed tree.
 *
 * Floating-point addition is not associative, so a ring, whose order follows the workers, would give other bits on
 * another number of them. Here the order belongs to the ranks. With six ranks on workers A, B and C:
 *
 *     ((0 + 1) + (2 + 3)) + (4 + 5)       A has 0 to 2, B has 3, C has 4 and 5
 *      \_____/    |   |     \_____/
 *         A       A   B        C          the largest subtrees that lie on one worker
 *
 * A worker first reduces the whole subtrees that it holds. Each slice of the tensor then has an owner, which gets that
 * slice of every subtree, finishes the tree, and returns the result: a reduce-scatter and then an all-gather, in which
 * slicing cannot change a bit. Small tensors take fewer messages, by the same tree (start_all_reduce).
 *
 * A round is one slice for each owner. Only a few rounds are under way at once, so that bytes are reduced and returned
 * while they are in cache, and so that what is received takes little memory. */
#include "common/base/bounds.h"
#include "worker/collective/state.h"

#define WINDOW_BYTES (2 * MIB)           /* of operands that a worker sends ahead of what it has reduced */
#define SLICE_BYTES (512 * KIB)          /* an owner reduces and returns one slice while the next arrives */
#define MIN_OWNED_BYTES (16 * KIB)       /* less is not worth two messages to every peer */
#define ONE_EXCHANGE_BYTES (128 * KIB)   /* of all subtrees together: up to here, every worker owns everything */
#define RELAYED_BYTES_PER_PEER (2 * KIB) /* past FEW_PEERS: up to here, the whole tensor goes up the tree and down */
#define TILE_BYTES (4 * KIB)

static shoal_status_t convert(collective_t *self, shoal_dtype_t from, shoal_dtype_t to, blob_t **blob) {
    if (from == to || !*blob)
        return NULL;
    size_t count = (*blob)->size / shoal_dtype_size(from);
    blob_t *converted;
    TRY(blob_new(self->context.pool, count * shoal_dtype_size(to), &converted));
    eval_convert(from, (*blob)->data, to, converted->data, count);
    blob_release(*blob);
    *blob = converted;
    return NULL;
}

/* Leaves the two sibling subtrees' result at `left`. */
static shoal_status_t merge(collective_t *self, size_t left, size_t right) {
    blob_t *a = collective_local_rank(self, left)->operand, *b = collective_local_rank(self, right)->operand, *out;
    assert(a->size == b->size);
    if (blob_is_unique(a) || blob_is_unique(b))
        out = blob_retain(blob_is_unique(a) ? a : b);
    else
        TRY(blob_new(self->context.pool, a->size, &out));
    shoal_status_t status =
        combine_apply(&self->spec->combine, self->context.cancel, a->data, b->data, out->data, a->size);
    blob_release(a);
    blob_release(b);
    collective_local_rank(self, left)->operand = out;
    collective_local_rank(self, right)->operand = NULL;
    collective_local_rank(self, left)->covered += collective_local_rank(self, right)->covered;
    collective_local_rank(self, right)->covered = 0;
    return status;
}

static size_t covered_at(const collective_t *self, size_t rank) {
    return rank - self->route->local_first < self->route->local_span ? collective_local_rank(self, rank)->covered : 0;
}

/* Merging on arrival keeps few operands alive. The tree's nodes are the aligned spans of 1, 2, 4.. ranks. */
shoal_status_t collective_reduce_add(collective_t *self, size_t rank) {
    TRY(convert(self, self->spec->operand.dtype, self->spec->combine.dtype,
                &collective_local_rank(self, rank)->operand));
    collective_local_rank(self, rank)->covered = 1;
    size_t ranks = self->route->group->count;
    for (size_t span = 1; span < ranks; span *= 2) {
        size_t left = rank & ~(2 * span - 1), right = left + span;
        if (right >= ranks)
            continue;
        if (covered_at(self, left) != span || covered_at(self, right) != MIN(span, ranks - right))
            break;
        TRY(merge(self, left, right));
    }
    return NULL;
}

/* Finishes the tree for `size` bytes, `skip` bytes into a slice. `out` may be a local subtree's own bytes. */
static shoal_status_t reduce_bytes(collective_t *self, const collective_slice_t *slice, size_t skip, size_t size,
                                   char *out) {
    const route_span_t *subtrees = self->route->subtrees.items;
    size_t count = self->route->subtrees.count, remote = 0;
    for (size_t s = 0; s < count; s++)
        self->sources[s] =
            subtrees[s].peer == self->route->self
                ? (const char *)collective_local_rank(self, subtrees[s].first)->operand->data + slice->offset + skip
                : slice->received + remote++ * slice->size + skip;
    if (count == 1) {
        memcpy(out, self->sources[0], size);
        return NULL;
    }
    _Alignas(64) char partial[TREE_DEPTH][TILE_BYTES];
    const char *stack[TREE_DEPTH + 1] = {0};
    size_t tile = count == 2 ? size : TILE_BYTES;
    for (size_t at = 0; at < size; at += tile) {
        size_t depth = 0;
        for (size_t s = 0; s < count; s++) {
            stack[depth++] = self->sources[s] + at;
            for (size_t m = 0; m < subtrees[s].merges && depth > 1; m++, depth--) {
                char *to = s + 1 == count && depth == 2 ? out + at : partial[depth - 2];
                TRY(combine_apply(&self->spec->combine, self->context.cancel, stack[depth - 2], stack[depth - 1], to,
                                  MIN(tile, size - at)));
                stack[depth - 2] = to;
            }
        }
        assert(depth == 1);
    }
    return NULL;
}

/* Makes `owner` the one to reduce these bytes. */
static void assign(collective_t *self, uint32_t owner, size_t round, size_t offset, size_t size) {
    if (owner == self->route->self) {
        VEC_PUSH(&self->slices, (collective_slice_t){.offset = offset, .size = size});
        return;
    }
    VEC_EACH (subtree, &self->route->subtrees)
        if (subtree->peer == self->route->self)
            VEC_PUSH(&self->unsent,
                     (collective_part_t){owner, round, collective_local_rank(self, subtree->first)->operand->data,
                                         offset, size});
}

static void post_receives(collective_t *self) {
    size_t places = self->places;
    for (; self->slices_posted < MIN(self->slices.count, self->slices_reduced + places); self->slices_posted++) {
        collective_slice_t *slice = &self->slices.items[self->slices_posted];
        char *next = slice->received = self->inbox + self->slices_posted % places * self->place_bytes;
        VEC_EACH (subtree, &self->route->subtrees) {
            if (subtree->peer != self->route->self) {
                collective_receive(self, subtree->peer, PHASE_OPERANDS, next, slice->size, &slice->pending);
                next += slice->size;
            }
        }
    }
}

/* Sends the parts that may go. A result comes back only after its operand has left, so it may take that one's place. */
static void send_parts(collective_t *self) {
    for (; self->parts_sent < self->unsent.count; self->parts_sent++) {
        const collective_part_t *part = &self->unsent.items[self->parts_sent];
        bool is_ahead = self->slices_reduced < self->slices.count && part->round >= self->slices_reduced + self->window;
        if (is_ahead || part->offset + part->size > self->ready_bytes)
            break;
        collective_send(self, part->owner, PHASE_OPERANDS, part->operand + part->offset, part->size);
        if (self->returns_slices && (!self->parts_sent || part[-1].offset != part->offset))
            collective_receive(self, part->owner, PHASE_RESULTS, (char *)self->shared_result->data + part->offset,
                               part->size, &self->pending);
    }
}

/* Once every slice has its owner, in the order of the rounds. */
static shoal_status_t begin_rounds(collective_t *self) {
    size_t remote = 0;
    VEC_EACH (subtree, &self->route->subtrees)
        remote += subtree->peer != self->route->self;
    self->window = MAX(2, WINDOW_BYTES / SLICE_BYTES / MAX(1, self->route->peers.count - 1));
    size_t largest = 1;
    VEC_EACH (slice, &self->slices)
        largest = MAX(largest, slice->size);
    /* A peer may be a window ahead of what it has had from us, so there are places for two. */
    self->places = MIN(self->slices.count, 2 * self->window * MAX(1, SLICE_BYTES / largest));
    self->place_bytes = remote * largest;
    blob_t *inbox;
    TRY(collective_scratch(self, self->places * self->place_bytes, &inbox));
    self->inbox = inbox->data;
    post_receives(self);
    send_parts(self);
    return NULL;
}

static shoal_status_t start_all_reduce(collective_t *self, size_t size) {
    const collective_route_t *route = self->route;
    if (route->peers.count == 1) {
        self->shared_result = blob_retain(collective_local_rank(self, 0)->operand);
        return NULL;
    }
    if (route->peers.count <= FEW_PEERS && size * route->subtrees.count <= ONE_EXCHANGE_BYTES) {
        TRY(blob_new(self->context.pool, size, &self->shared_result));
        VEC_EACH (peer, &route->peers)
            assign(self, *peer, 0, 0, size);
        return begin_rounds(self);
    }
    if (route->peers.count > FEW_PEERS && size <= MIN(route->peers.count * RELAYED_BYTES_PER_PEER, DEVICE_CHUNK_BYTES))
        return collective_relay_all_reduce(self, size);
    VEC_EACH (subtree, &route->subtrees)
        if (!self->shared_result && subtree->peer == route->self &&
            blob_is_unique(collective_local_rank(self, subtree->first)->operand))
            self->shared_result = blob_retain(collective_local_rank(self, subtree->first)->operand);
    if (!self->shared_result)
        TRY(blob_new(self->context.pool, size, &self->shared_result));
    self->returns_slices = true;
    size_t owners = MAX(1, MIN(route->peers.count, size / MIN_OWNED_BYTES));
    /* Owners take turns, so that all have work while only the front of the operand is there. */
    size_t slices = MAX(1, (size + owners * SLICE_BYTES - 1) / (owners * SLICE_BYTES)) * owners;
    size_t slice = ((size + slices - 1) / slices + 63) / 64 * 64;
    for (size_t at = 0, turn = 0; at < size; at += slice, turn++)
        assign(self, route->peers.items[turn % owners], turn / owners, at, MIN(slice, size - at));
    return begin_rounds(self);
}

static shoal_status_t start_reduce_scatter(collective_t *self, size_t size) {
    size_t part = size / self->route->group->count;
    VEC_EACH (subtree, &self->route->subtrees)
        if (subtree->peer == self->route->self)
            TRY(collective_split(self, &collective_local_rank(self, subtree->first)->operand));
    size_t longest = 0;
    VEC_EACH (run, &self->route->runs) {
        for (size_t rank = run->first; run->peer == self->route->self && rank < run->first + run->count; rank++)
            TRY(blob_new(self->context.pool, part, &collective_local_rank(self, rank)->result));
        longest = MAX(longest, run->count * part);
    }
    for (size_t at = 0; at < longest; at += SLICE_BYTES)
        VEC_EACH (run, &self->route->runs)
            if (at < run->count * part)
                assign(self, run->peer, at / SLICE_BYTES, run->first * part + at,
                       MIN(SLICE_BYTES, run->count * part - at));
    return begin_rounds(self);
}

static shoal_status_t start_reduce_to_root(collective_t *self, size_t size) {
    uint32_t owner = route_peer_of(self->route, self->context.root);
    if (owner == self->route->self)
        TRY(blob_new(self->context.pool, size, &collective_local_rank(self, self->context.root)->result));
    assign(self, owner, 0, 0, size);
    return begin_rounds(self);
}

static size_t reduced_size(const collective_t *self) {
    return shape_elements(&self->spec->operand) * shoal_dtype_size(self->spec->combine.dtype);
}

shoal_status_t collective_reduce_start(collective_t *self) {
    switch (self->spec->kind) {
    case OP_ALL_REDUCE: return start_all_reduce(self, reduced_size(self));
    case OP_REDUCE_SCATTER: return start_reduce_scatter(self, reduced_size(self));
    default: return start_reduce_to_root(self, reduced_size(self));
    }
}

static shoal_status_t reduce_slice(collective_t *self, const collective_slice_t *slice) {
    if (self->spec->kind == OP_REDUCE_SCATTER) {
        size_t part = reduced_size(self) / self->route->group->count;
        for (size_t done = 0, size; done < slice->size; done += size) {
            size_t rank = (slice->offset + done) / part, at = (slice->offset + done) % part;
            size = MIN(part - at, slice->size - done);
            TRY(reduce_bytes(self, slice, done, size, (char *)collective_local_rank(self, rank)->result->data + at));
        }
        return NULL;
    }
    char *out = (char *)collective_result(self, self->context.root)->data + slice->offset;
    TRY(reduce_bytes(self, slice, 0, slice->size, out));
    VEC_EACH (peer, &self->route->peers)
        if (self->returns_slices && *peer != self->route->self)
            collective_send(self, *peer, PHASE_RESULTS, out, slice->size);
    return NULL;
}

shoal_status_t collective_reduce_advance(collective_t *self) {
    while (self->slices_reduced < self->slices.count) {
        const collective_slice_t *slice = &self->slices.items[self->slices_reduced];
        if (slice->pending || slice->offset + slice->size > self->ready_bytes)
            break;
        TRY(reduce_slice(self, slice));
        self->slices_reduced++;
        post_receives(self);
    }
    send_parts(self);
    return NULL;
}

shoal_status_t collective_reduce_finish(collective_t *self) {
    shoal_dtype_t from = self->spec->combine.dtype, to = self->spec->result.dtype;
    for (size_t i = 0; from != to && i < self->route->local_span; i++)
        TRY(convert(self, from, to, &self->local_ranks[i].result));
    return convert(self, from, to, &self->shared_result);
}
