//! Writes one partition of a frame into staged files, sorting its rows into partition folders.

use std::fs::{self, File};
use std::io::{self, BufWriter};
use std::path::PathBuf;
use std::sync::atomic::Ordering;

use arrow::array::RecordBatch;
use arrow::compute::interleave_record_batch;
use arrow::ipc::reader::FileReader;
use arrow::ipc::writer::FileWriter;
use firesteel_functions::records::Scalar;
use foldhash::HashMap;

use super::{Job, Output};
use crate::cells::Cells;
use crate::format::Encoder;
use crate::partitions::folder_name;
use crate::sizes::batch_bytes;

/// Rows wait until there are this many bytes of them, so that each folder gets a run worth encoding.
const WAITING_BYTES: usize = 64 << 20;
/// Only the first folders keep a file open. The rows of the others are parked on disk until the end.
const OPEN_FILES: usize = 16;
/// The rows and bytes that are gathered for a folder at once.
const BATCH_ROWS: usize = 16_384;
const BATCH_BYTES: usize = 4 << 20;

/// A batch of [`Task::waiting`], and a row of it.
type Place = (u32, u32);

pub struct Task<'a> {
    files: Files<'a>,
    /// The bytes that it may hold.
    room: usize,
    folders: Vec<Folder>,
    folder_of_key: HashMap<Vec<u8>, usize>,
    waiting: Vec<RecordBatch>,
    waiting_bytes: usize,
    parked: Option<FileWriter<BufWriter<File>>>,
    parked_batches: usize,
}

/// Names and starts a task's files.
struct Files<'a> {
    job: &'a Job,
    partition: usize,
    count: usize,
}

#[derive(Default)]
struct Folder {
    /// From the top of the table.
    path: PathBuf,
    waiting: Vec<Place>,
    /// Its batches in [`Task::parked`].
    parked: Vec<usize>,
    file: Option<Box<dyn Encoder>>,
    rows_in_file: usize,
}

impl Task<'_> {
    pub fn new(job: &Job, partition: usize, room: usize) -> Task<'_> {
        let folders = if job.in_folders.is_empty() { vec![Folder::default()] } else { Vec::new() };
        let (files, (folder_of_key, waiting)) = (Files { job, partition, count: 0 }, Default::default());
        Task { files, room, folders, folder_of_key, waiting, waiting_bytes: 0, parked: None, parked_batches: 0 }
    }

    pub fn write(&mut self, batch: RecordBatch) -> io::Result<()> {
        let job = self.files.job;
        let columns = job.in_files.iter().map(|&position| batch.column(position).clone()).collect();
        let stored = RecordBatch::try_new(job.stored.clone(), columns).map_err(io::Error::other)?;
        if job.in_folders.is_empty() {
            return self.folders[0].write(&stored, &mut self.files, self.room);
        }
        self.sort_rows(&batch);
        self.waiting_bytes += batch_bytes(&stored) + stored.num_rows() * size_of::<Place>();
        self.waiting.push(stored);
        if self.waiting_bytes >= WAITING_BYTES.min(self.room / 2) { self.clear_waiting() } else { Ok(()) }
    }

    pub fn held_bytes(&self) -> usize {
        self.waiting_bytes + self.folders.iter().take(OPEN_FILES).map(Folder::held_bytes).sum::<usize>()
    }

    pub fn finish(mut self) -> io::Result<()> {
        let mut parked = self.parked.take().map(reopen).transpose()?;
        let (waiting, step) = (Vec::from_iter(&self.waiting), self.rows_in_batch());
        let room = self.room_for_each_file();
        for folder in &mut self.folders {
            if let Some(parked) = &mut parked {
                for index in std::mem::take(&mut folder.parked) {
                    parked.set_index(index).map_err(io::Error::other)?;
                    let batch = parked.next().ok_or(io::ErrorKind::UnexpectedEof)?.map_err(io::Error::other)?;
                    folder.write(&batch, &mut self.files, room)?;
                }
            }
            for places in std::mem::take(&mut folder.waiting).chunks(step) {
                folder.write(&gather(&waiting, places)?, &mut self.files, room)?;
            }
            folder.close()?;
        }
        Ok(())
    }

    /// A frame with no rows leaves a file that has its columns.
    pub fn write_schema_alone(mut self) -> io::Result<()> {
        self.folders[0].file = Some(self.files.start(&self.folders[0])?);
        self.finish()
    }

    fn sort_rows(&mut self, batch: &RecordBatch) {
        let job = self.files.job;
        let columns: Vec<_> = job.in_folders.iter().map(|&position| Cells::new(batch.column(position))).collect();
        let mut key = Vec::new();
        for row in 0..batch.num_rows() {
            key.clear();
            columns.iter().for_each(|column| push_key(value(column, row), &mut key));
            let folder = self.folder_of_key.get(&key).copied().unwrap_or_else(|| {
                let segments = job.in_folders.iter().zip(&columns).map(|(&position, column)| {
                    let field = &job.fields[position];
                    folder_name(&field.name, job.value_text.format(value(column, row), &field.data_type).as_deref())
                });
                self.folders.push(Folder { path: segments.collect(), ..Folder::default() });
                self.folder_of_key.insert(key.clone(), self.folders.len() - 1);
                self.folders.len() - 1
            });
            self.folders[folder].waiting.push((self.waiting.len() as u32, row as u32));
        }
    }

    fn clear_waiting(&mut self) -> io::Result<()> {
        let (step, room) = (self.rows_in_batch(), self.room_for_each_file());
        let waiting = std::mem::take(&mut self.waiting);
        let waiting = Vec::from_iter(&waiting);
        self.waiting_bytes = 0;
        for index in 0..self.folders.len() {
            for places in std::mem::take(&mut self.folders[index].waiting).chunks(step) {
                let batch = gather(&waiting, places)?;
                if index < OPEN_FILES {
                    self.folders[index].write(&batch, &mut self.files, room)?;
                } else {
                    self.park(index, &batch)?;
                }
            }
        }
        Ok(())
    }

    fn park(&mut self, folder: usize, batch: &RecordBatch) -> io::Result<()> {
        let parked = match &mut self.parked {
            Some(parked) => parked,
            none => {
                let file = BufWriter::with_capacity(1 << 20, self.files.job.staging.nameless_file()?);
                none.insert(FileWriter::try_new(file, batch.schema_ref()).map_err(io::Error::other)?)
            }
        };
        self.folders[folder].parked.push(self.parked_batches);
        self.parked_batches += 1;
        parked.write(batch).map_err(io::Error::other)
    }

    fn rows_in_batch(&self) -> usize {
        let rows: usize = self.waiting.iter().map(RecordBatch::num_rows).sum();
        (BATCH_BYTES * rows / self.waiting_bytes.max(1)).clamp(1, BATCH_ROWS)
    }

    /// Half the room is for waiting rows.
    fn room_for_each_file(&self) -> usize {
        self.room / 2 / self.folders.len().clamp(1, OPEN_FILES)
    }
}

fn gather(waiting: &[&RecordBatch], places: &[Place]) -> io::Result<RecordBatch> {
    // Arrow's time grows with the batches that it is given, whether or not they have any of the rows.
    let (mut sources, mut rows) = (Vec::new(), Vec::with_capacity(places.len()));
    for in_batch in places.chunk_by(|left, right| left.0 == right.0) {
        rows.extend(in_batch.iter().map(|(_, row)| (sources.len(), *row as usize)));
        sources.push(waiting[in_batch[0].0 as usize]);
    }
    interleave_record_batch(&sources, &rows).map_err(io::Error::other)
}

fn reopen(parked: FileWriter<BufWriter<File>>) -> io::Result<FileReader<File>> {
    let file = parked.into_inner().map_err(io::Error::other)?.into_inner()?;
    FileReader::try_new(file, None).map_err(io::Error::other)
}

fn value(column: &Cells, row: usize) -> Scalar<'_> {
    column.scalar(row).unwrap_or(Scalar::Null)
}

/// Equal values give equal bytes, and other values do not.
fn push_key(value: Scalar, key: &mut Vec<u8>) {
    let (bits, bytes): (i128, &[u8]) = match value {
        Scalar::Bool(value) => (value.into(), &[]),
        Scalar::Int(value) => (value.into(), &[]),
        Scalar::Float(value) => (value.to_bits().into(), &[]),
        Scalar::Decimal { unscaled, .. } => (unscaled, &[]),
        Scalar::Bytes(bytes) if !bytes.is_empty() => (bytes.len() as i128, bytes),
        _ => (i128::MIN, &[]),
    };
    key.extend_from_slice(&bits.to_le_bytes());
    key.extend_from_slice(bytes);
}

impl Folder {
    /// Afterwards its file holds at most `room` bytes in memory.
    fn write(&mut self, batch: &RecordBatch, files: &mut Files, room: usize) -> io::Result<()> {
        let mut rest = batch.clone();
        while rest.num_rows() > 0 {
            let rows = rest.num_rows().min(files.job.max_rows_per_file - self.rows_in_file);
            let file = match self.file.take() {
                Some(file) => file,
                None => files.start(self)?,
            };
            let file = self.file.insert(file);
            file.write(&rest.slice(0, rows))?;
            rest = rest.slice(rows, rest.num_rows() - rows);
            self.rows_in_file += rows;
            if self.rows_in_file == files.job.max_rows_per_file {
                self.close()?;
            } else if file.held_bytes() > room {
                file.release_memory()?;
            }
        }
        Ok(())
    }

    fn held_bytes(&self) -> usize {
        self.file.as_ref().map_or(0, |file| file.held_bytes())
    }

    fn close(&mut self) -> io::Result<()> {
        self.rows_in_file = 0;
        self.file.take().map_or(Ok(()), |file| file.finish()?.close())
    }
}

impl Files<'_> {
    fn start(&mut self, folder: &Folder) -> io::Result<Box<dyn Encoder>> {
        let Files { job, partition, count } = self;
        let folder = job.staging.new_files().join(&folder.path);
        fs::create_dir_all(&folder)?;
        let name = format!("part-{partition:05}-{}-c{count:03}{}", job.id, job.writer.extension());
        *count += 1;
        job.files_written.fetch_add(1, Ordering::Relaxed);
        job.writer.start(Output::create(&folder.join(name), job.syncs())?)
    }
}
