// What every kernel shares, in both dialects. Memory is reached only through whole aligned words.
const SIGN = 0x8000000000000000lu;
const ALL_ONES = 0xfffffffffffffffflu;
const LOW_HALF = 0xfffffffflu;
const INFINITE = 0x7ff0000000000000lu;
const MAX_PROBES = 64lu;
// The turns that one row may take of loops that only an interrupt would end.
const FUEL = 4096u;

var<private> scratch_next: W;
var<private> scratch_end: W;
var<private> replica: W;
var<private> fuel: u32;

fn flag(reason: u32) { result_or(0lu, reason); }
fn pick(condition: bool, a: W, b: W) -> W { if (condition) { return a; } return b; }
fn pick_bool(condition: bool, a: bool, b: bool) -> bool { if (condition) { return a; } return b; }

fn not_bool(a: bool) -> bool { return !a; }
fn and_bool(a: bool, b: bool) -> bool { return a && b; }
fn or_bool(a: bool, b: bool) -> bool { return a || b; }
fn xor_bool(a: bool, b: bool) -> bool { return a != b; }

fn not_int(a: W) -> W { return ~a; }
fn add_int(a: W, b: W) -> W { return a + b; }
fn subtract_int(a: W, b: W) -> W { return a - b; }
fn multiply_int(a: W, b: W) -> W { return a * b; }
fn and_int(a: W, b: W) -> W { return a & b; }
fn or_int(a: W, b: W) -> W { return a | b; }
fn xor_int(a: W, b: W) -> W { return a ^ b; }
fn max_int(a: W, b: W) -> W { return pick(a < b, b, a); }
fn shift_left_int(a: W, b: W) -> W { return a << u32(b & 63lu); }
fn shift_right_unsigned_int(a: W, b: W) -> W { return a >> u32(b & 63lu); }
fn sign_of(a: W) -> W { return 0lu - (a >> 63u); }
fn shift_right_int(a: W, b: W) -> W { return shift_right_unsigned_int(a ^ sign_of(a), b) ^ sign_of(a); }
fn equal_int(a: W, b: W) -> bool { return a == b; }
fn less_unsigned_int(a: W, b: W) -> bool { return a < b; }
fn less_int(a: W, b: W) -> bool { return (a ^ SIGN) < (b ^ SIGN); }
fn less_or_equal_int(a: W, b: W) -> bool { return !less_int(b, a); }
fn with_sign(a: W, negative: W) -> W { return (a ^ negative) - negative; }
fn magnitude(a: W) -> W { return with_sign(a, sign_of(a)); }
fn divide_unsigned_int(a: W, b: W) -> W { if (b == 0lu) { return 0lu; } return a / b; }
fn remainder_unsigned_int(a: W, b: W) -> W { if (b == 0lu) { return 0lu; } return a % b; }
fn divide_int(a: W, b: W) -> W { return with_sign(divide_unsigned_int(magnitude(a), magnitude(b)), sign_of(a ^ b)); }
fn remainder_int(a: W, b: W) -> W { return with_sign(remainder_unsigned_int(magnitude(a), magnitude(b)), sign_of(a)); }
fn multiply_high_int(a: W, b: W) -> W {
  let middle = (a >> 32u) * (b & LOW_HALF) + (((a & LOW_HALF) * (b & LOW_HALF)) >> 32u);
  return (a >> 32u) * (b >> 32u) + (middle >> 32u) + (((a & LOW_HALF) * (b >> 32u) + (middle & LOW_HALF)) >> 32u);
}
fn add_overflows_int(a: W, b: W) -> bool { return ((a ^ (a + b)) & (b ^ (a + b))) >= SIGN; }
fn subtract_overflows_int(a: W, b: W) -> bool { return ((a ^ b) & (a ^ (a - b))) >= SIGN; }
fn multiply_overflows_int(a: W, b: W) -> bool {
  return multiply_high_int(a, b) - (sign_of(a) & b) - (sign_of(b) & a) != sign_of(a * b);
}
fn count_ones_int(a: W) -> W { return W(ones(u32(a & LOW_HALF)) + ones(u32(a >> 32u))); }
fn trailing_zeros_int(a: W) -> W { return count_ones_int(~a & (a - 1lu)); }
fn leading_zeros_int(a: W) -> W {
  if (a > LOW_HALF) { return W(zeros_above(u32(a >> 32u))); }
  return 32lu + W(zeros_above(u32(a)));
}

// These work on the bits, so they are exact on any device.
fn from_bits_int(a: W) -> W { return a; }
fn to_bits_float(a: W) -> W { return a; }
fn negate_float(a: W) -> W { return a ^ SIGN; }
fn abs_float(a: W) -> W { return a & ~SIGN; }
fn are_numbers(a: W, b: W) -> bool { return abs_float(a) <= INFINITE && abs_float(b) <= INFINITE; }
fn ordered(a: W) -> W { return with_sign(abs_float(a), sign_of(a)); }
fn equal_float(a: W, b: W) -> bool { return are_numbers(a, b) && ordered(a) == ordered(b); }
fn less_float(a: W, b: W) -> bool { return are_numbers(a, b) && less_int(ordered(a), ordered(b)); }
fn less_or_equal_float(a: W, b: W) -> bool { return are_numbers(a, b) && less_or_equal_int(ordered(a), ordered(b)); }
// Whether a float is NaN or outside the integers, and the integer that it then becomes.
fn is_saturated(a: W) -> bool { return abs_float(a) >= 0x43e0000000000000lu; }
fn saturated(a: W) -> W { return pick(abs_float(a) > INFINITE, 0lu, pick(a >= SIGN, SIGN, ~SIGN)); }

fn address(base: W, index: W, stride: W, offset: W) -> W { return base + index * stride + offset; }
fn byte_mask(bytes: W) -> W { return pick(bytes >= 8lu, ALL_ONES, shift_left_int(1lu, bytes * 8lu) - 1lu); }
// From one to eight bytes, touching only the words that hold them.
fn load(place: W, bytes: W) -> W {
  let skipped = place & 3lu;
  let first = place - skipped;
  var bits = W(get_word(first));
  if (skipped + bytes > 4lu) { bits = bits | (W(get_word(first + 4lu)) << 32u); }
  bits = bits >> u32(skipped * 8lu);
  if (skipped + bytes > 8lu) { bits = bits | (W(get_word(first + 8lu)) << u32(64lu - skipped * 8lu)); }
  return bits & byte_mask(bytes);
}
fn extend(bits: W, top: W) -> W { return (bits ^ top) - top; }
fn load_u8(place: W) -> W { return load(place, 1lu); }
fn load_u16(place: W) -> W { return load(place, 2lu); }
fn load_u32(place: W) -> W { return load(place, 4lu); }
fn load_u64(place: W) -> W { return load(place, 8lu); }
fn load_i8(place: W) -> W { return extend(load_u8(place), 0x80lu); }
fn load_i16(place: W) -> W { return extend(load_u16(place), 0x8000lu); }
fn load_i32(place: W) -> W { return extend(load_u32(place), 0x80000000lu); }
fn load_bit(base: W, index: W) -> bool { return ((load_u8(base + (index >> 3u)) >> u32(index & 7lu)) & 1lu) != 0lu; }
fn prefix(place: W, length: W) -> W {
  if (!less_int(0lu, length)) { return 0lu; }
  return load(place, pick(length < 8lu, length, 8lu));
}
fn scan(place: W, length: W, stops: bool, marks: bool, set0: W, set1: W, set2: W, set3: W) -> W {
  var offset = 0lu;
  var count = 0lu;
  loop {
    if (!less_int(offset, length) || (marks && offset == 64lu)) { break; }
    let found = load_u8(place + offset);
    let members = pick(found < 128lu, pick(found < 64lu, set0, set1), pick(found < 192lu, set2, set3));
    count = count + shift_left_int(shift_right_int(members, found) & 1lu, pick(marks, offset, 0lu));
    if (stops && count != 0lu) { break; }
    offset = offset + 1lu;
  }
  return pick(stops, offset, count);
}

// Only memory that belongs to this thread is stored to, so a word can be read and written back.
fn store_part(first: W, bits: W, mask: W) {
  let part = u32(mask & LOW_HALF);
  if (part != 0u) { set_word(first, (get_word(first) & ~part) | (u32(bits & LOW_HALF) & part)); }
}
fn store(place: W, bytes: W, bits: W) {
  let shift = (place & 3lu) * 8lu;
  let first = place & ~3lu;
  let mask = byte_mask(bytes);
  store_part(first, bits << u32(shift), mask << u32(shift));
  store_part(first + 4lu, bits >> u32(32lu - shift), mask >> u32(32lu - shift));
  if (shift != 0lu) { store_part(first + 8lu, bits >> u32(64lu - shift), mask >> u32(64lu - shift)); }
}
fn copy_bytes(target_place: W, source_place: W, length: W) {
  var done = 0lu;
  loop {
    if (done >= length) { break; }
    let bytes = pick(length - done < 8lu, length - done, 8lu);
    let offset = pick(target_place > source_place, length - done - bytes, done);
    store(target_place + offset, bytes, load(source_place + offset, bytes));
    done = done + bytes;
  }
}

// Results start as zeros, and rows share their words. An element is aligned to its size.
fn put(place: W, bytes: W, bits: W) {
  if (bytes < 4lu) {
    result_or(place & ~3lu, u32(bits & byte_mask(bytes)) << u32((place & 3lu) * 8lu));
  } else {
    result_set(place, u32(bits & LOW_HALF));
    if (bytes == 8lu) { result_set(place + 4lu, u32(bits >> 32u)); }
  }
}
fn put_bytes(place: W, source_place: W, length: W) {
  var done = 0lu;
  loop {
    if (done >= length) { break; }
    let skipped = (place + done) & 3lu;
    let bytes = pick(length - done < 4lu - skipped, length - done, 4lu - skipped);
    result_or(place + done - skipped, u32(load(source_place + done, bytes)) << u32(skipped * 8lu));
    done = done + bytes;
  }
}

fn start_thread(workgroup: W) { replica = workgroup % header_word(HEADER_REPLICAS); }
fn start_row(thread: W) {
  scratch_next = header_word(HEADER_SCRATCH) + thread * header_word(HEADER_SCRATCH_BYTES);
  scratch_end = scratch_next + header_word(HEADER_SCRATCH_BYTES);
  fuel = FUEL;
}
// Zero if there is no room.
fn allocate(bytes: W) -> W {
  let place = scratch_next;
  if (bytes > scratch_end - place) { flag(FLAG_SCRATCH); return 0lu; }
  scratch_next = place + ((bytes + 7lu) & ~7lu);
  return place;
}
fn is_out_of_fuel() -> bool {
  if (fuel == 0u) { flag(FLAG_TOO_LONG); return true; }
  fuel = fuel - 1u;
  return false;
}

fn mix_word(hash: W, word: W) -> W { return (((hash << 29u) | (hash >> 35u)) ^ word) * 0x9e3779b97f4a7c15lu; }
// Zero marks a free word of the table, so the one key word that would be stored as zero is refused.
fn stored_key(word: W) -> W {
  if (word == KEY_DISGUISE) { flag(FLAG_FAILED); }
  return word ^ KEY_DISGUISE;
}

// Stores the sum of the earlier lanes' counts at `place`, and the tile's sum among the results.
fn count_tile(lane: W, count: W, place: W, tile: W) {
  var sum = count;
  var reach = 1lu;
  loop {
    if (reach == LANES) { break; }
    set_lane(lane, sum);
    barrier();
    if (lane >= reach) { sum = sum + get_lane(lane - reach); }
    barrier();
    reach = reach * 2lu;
  }
  set_word(place, u32((sum - count) & LOW_HALF));
  if (lane == LANES - 1lu) { put((1lu + tile) * 8lu, 8lu, sum); }
}

// Some drivers give a thread's loops one budget of turns, and silently end each loop once it is spent.
fn check_loops_were_whole() {
  var turns = header_word(HEADER_ZERO);
  loop {
    if (turns >= 3lu) { break; }
    turns = turns + 1lu + (turns & header_word(HEADER_ZERO));
  }
  if (turns != 3lu) { flag(FLAG_TOO_LONG); }
}
