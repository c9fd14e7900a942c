//! Picks rows out of arrays. It is Arrow's `take` and `cast`, but several times faster on short strings
//! and lists, on NULLs and on what the cache has compacted.

use std::sync::Arc;

use arrow::array::{
    Array, ArrayRef, AsArray, ListArray, MapArray, MutableArrayData, StringArray, StructArray, UInt32Array, make_array,
};
use arrow::buffer::{BooleanBuffer, NullBuffer, OffsetBuffer};
use arrow::compute::take;
use arrow::datatypes::{
    DataType as Arrow, Decimal32Type, Decimal64Type, Decimal128Type, Int8Type, Int16Type, Int32Type, Int64Type,
    UInt8Type, UInt32Type,
};
use firesteel_types::{DataType, Result, conform};

/// A string up to this long is copied as one block of this size, which takes no call and no loop.
const BLOCK_BYTES: usize = 32;
/// The places of this many elements are written at once, likewise.
const BLOCK_ELEMENTS: usize = 8;
/// Longer lists, on average, are quicker to copy whole than element by element.
const SHORT_LIST: usize = 24;

/// The values at `rows`, and NULL where those are. Even a NULL's row must be in bounds.
pub(crate) fn gather(array: &dyn Array, rows: &UInt32Array) -> Result<ArrayRef> {
    let nulls = || {
        let picked = array.nulls().filter(|nulls| nulls.null_count() > 0).map(|nulls| flags(nulls.inner(), rows));
        NullBuffer::union(picked.map(NullBuffer::new).as_ref(), rows.nulls())
    };
    if let Some((offsets, bytes)) = array.as_string_opt().and_then(|texts| strings(texts, rows.values())) {
        // SAFETY: the offsets mark off whole strings that were copied from a valid array, one for each row.
        return Ok(Arc::new(unsafe { StringArray::new_unchecked(offsets, bytes.into(), nulls()) }));
    }
    if let Some(structs) = array.as_struct_opt() {
        let fields = structs.columns().iter().map(|field| gather(field, rows)).collect::<Result<_>>()?;
        return Ok(Arc::new(StructArray::try_new_with_length(structs.fields().clone(), fields, nulls(), rows.len())?));
    }
    if let Arrow::List(field) = array.data_type()
        && let lists = array.as_list::<i32>()
        && let Some((offsets, elements)) = short_lists(lists.offsets(), rows)
    {
        return Ok(Arc::new(ListArray::try_new(field.clone(), offsets, gather(lists.values(), &elements)?, nulls())?));
    }
    if let Arrow::Map(field, is_sorted) = array.data_type()
        && let Some((offsets, entries)) = short_lists(array.as_map().offsets(), rows)
    {
        let entries = gather(array.as_map().entries(), &entries)?.as_struct().clone();
        return Ok(Arc::new(MapArray::try_new(field.clone(), offsets, entries, nulls(), *is_sorted)?));
    }
    if array.data_type().is_primitive() && array.null_count() + rows.null_count() > 0 {
        let bare = make_array(array.to_data().into_builder().nulls(None).build()?);
        let values = take(&bare, &UInt32Array::new(rows.values().clone(), None), None)?;
        return Ok(make_array(values.into_data().into_builder().nulls(nulls()).build()?));
    }
    Ok(take(array, rows, None)?)
}

fn flags(flags: &BooleanBuffer, rows: &UInt32Array) -> BooleanBuffer {
    let (bytes, offset) = (flags.values(), flags.offset());
    BooleanBuffer::collect_bool(rows.len(), |index| {
        let bit = offset + rows.value(index) as usize;
        bytes[bit / 8] >> (bit % 8) & 1 == 1
    })
}

/// The offsets of the lists at `rows`, and the places of their elements. None unless they are short.
fn short_lists(ends: &[i32], rows: &UInt32Array) -> Option<(OffsetBuffer<i32>, UInt32Array)> {
    let (mut offsets, mut total) = (vec![0; rows.len() + 1], 0usize);
    for ((index, row), offset) in rows.values().iter().enumerate().zip(&mut offsets[1..]) {
        total += if rows.is_valid(index) { (ends[*row as usize + 1] - ends[*row as usize]) as usize } else { 0 };
        *offset = total as i32;
    }
    i32::try_from(total).ok().filter(|_| total <= rows.len() * SHORT_LIST)?;
    let mut places = vec![0; total + BLOCK_ELEMENTS];
    for (row, span) in rows.values().iter().zip(offsets.windows(2)) {
        for done in (0..(span[1] - span[0]) as usize).step_by(BLOCK_ELEMENTS) {
            let first = ends[*row as usize] as u32 + done as u32;
            let block: [u32; BLOCK_ELEMENTS] = std::array::from_fn(|step| first + step as u32);
            places[span[0] as usize + done..][..BLOCK_ELEMENTS].copy_from_slice(&block);
        }
    }
    places.truncate(total);
    Some((OffsetBuffer::new(offsets.into()), places.into()))
}

/// None if they are too long for one array.
fn strings(texts: &StringArray, rows: &[u32]) -> Option<(OffsetBuffer<i32>, Vec<u8>)> {
    let (ends, source) = (texts.value_offsets(), texts.value_data());
    let (mut starts, mut offsets, mut total) = (vec![0; rows.len()], vec![0; rows.len() + 1], 0usize);
    for ((row, start), offset) in rows.iter().zip(&mut starts).zip(&mut offsets[1..]) {
        *start = ends[*row as usize];
        total += (ends[*row as usize + 1] - *start) as usize;
        *offset = total as i32;
    }
    i32::try_from(total).ok()?;
    let mut bytes = vec![0; total + BLOCK_BYTES];
    for (start, place) in starts.iter().zip(offsets.windows(2)) {
        let (from, to) = (&source[*start as usize..], &mut bytes[place[0] as usize..]);
        match (from.first_chunk::<BLOCK_BYTES>(), (place[1] - place[0]) as usize) {
            (Some(block), ..=BLOCK_BYTES) => to[..BLOCK_BYTES].copy_from_slice(block),
            (_, length) => to[..length].copy_from_slice(&from[..length]),
        }
    }
    bytes.truncate(total);
    // SAFETY: the offsets start at zero and never fall, since their last did not overflow.
    Some((unsafe { OffsetBuffer::new_unchecked(offsets.into()) }, bytes))
}

/// The same rows in buffers of their own, so that those of `array` can change or be freed.
pub(crate) fn copy_of(array: &ArrayRef) -> Result<ArrayRef> {
    let data = array.to_data();
    let mut copy = MutableArrayData::new(vec![&data], false, data.len());
    copy.try_extend(0, 0, data.len())?;
    let mut copy = make_array(copy.freeze());
    copy.shrink_to_fit();
    Ok(copy)
}

/// [`conform`], for an array that may be compacted.
pub(crate) fn widen(array: &ArrayRef, to: &DataType) -> Result<ArrayRef> {
    Ok(match (array.data_type(), to) {
        (Arrow::Int8, DataType::Integer) => Arc::new(array.as_primitive::<Int8Type>().unary::<_, Int32Type>(i32::from)),
        (Arrow::Int16, DataType::Integer) => {
            Arc::new(array.as_primitive::<Int16Type>().unary::<_, Int32Type>(i32::from))
        }
        (Arrow::Int8, DataType::Long) => Arc::new(array.as_primitive::<Int8Type>().unary::<_, Int64Type>(i64::from)),
        (Arrow::Int16, DataType::Long) => Arc::new(array.as_primitive::<Int16Type>().unary::<_, Int64Type>(i64::from)),
        (Arrow::Int32, DataType::Long) => Arc::new(array.as_primitive::<Int32Type>().unary::<_, Int64Type>(i64::from)),
        (Arrow::Decimal32(..), DataType::Decimal { .. }) => Arc::new(
            array.as_primitive::<Decimal32Type>().unary::<_, Decimal128Type>(i128::from).with_data_type(to.to_arrow()),
        ),
        (Arrow::Decimal64(..), DataType::Decimal { .. }) => Arc::new(
            array.as_primitive::<Decimal64Type>().unary::<_, Decimal128Type>(i128::from).with_data_type(to.to_arrow()),
        ),
        _ => match dictionary_parts(array).filter(|(_, values)| values.data_type() == &to.to_arrow()) {
            Some((entries, values)) => gather(&padded(values.as_string()), &entries)?,
            None => conform(array, to)?,
        },
    })
}

/// Each row's entry, which is in bounds even if it is NULL, and the entries, of a dictionary of strings.
pub(crate) fn dictionary_parts(array: &ArrayRef) -> Option<(UInt32Array, &ArrayRef)> {
    let dictionary = array.as_any_dictionary_opt().filter(|parts| parts.values().data_type() == &Arrow::Utf8)?;
    let (keys, last) = (dictionary.keys(), dictionary.values().len().checked_sub(1)? as u32);
    let entries = match keys.data_type() {
        Arrow::UInt8 => keys.as_primitive::<UInt8Type>().unary::<_, UInt32Type>(|key| last.min(key.into())),
        _ => keys.as_primitive_opt::<Int32Type>()?.unary(|key| last.min(key as u32)),
    };
    Some((entries, dictionary.values()))
}

/// With room to read a whole block at each string, if there are so few that many lack it.
fn padded(texts: &StringArray) -> StringArray {
    if texts.value_data().len() > 128 * BLOCK_BYTES {
        return texts.clone();
    }
    let bytes = [texts.value_data(), &[0; BLOCK_BYTES]].concat();
    // SAFETY: the offsets and the bytes that they mark off are those of a valid array.
    unsafe { StringArray::new_unchecked(texts.offsets().clone(), bytes.into(), texts.nulls().cloned()) }
}
