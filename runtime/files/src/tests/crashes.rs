//! Kills a writer after each step of its commit, and looks at what a reader then finds.

use std::cell::Cell;
use std::fs;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::Arc;

use arrow::array::{Int64Array, RecordBatch};
use firesteel_types::{Config, DataType, Field, Fields, arrow_schema};

use super::{everything, open, rows};
use crate::{Memory, SaveMode, Write, WriteRequest};

const JOB: &str = "FIRESTEEL_TEST_WRITE";
const OLD: [i64; 2] = [11, 21];
const NEW: [i64; 3] = [22, 23, 32];

thread_local!(static STEPS_LEFT: Cell<Option<usize>> = const { Cell::new(None) });

pub fn count_step() {
    if STEPS_LEFT.get() == Some(0) {
        // SAFETY: the call takes no pointer.
        unsafe { libc::raise(libc::SIGKILL) };
    }
    STEPS_LEFT.set(STEPS_LEFT.get().map(|left| left - 1));
}

#[test]
fn a_killed_writer_leaves_the_old_rows_or_the_new() {
    if let Ok(job) = std::env::var(JOB) {
        let [steps, mode, target] = job.splitn(3, ' ').collect::<Vec<_>>()[..] else { panic!("bad job: {job}") };
        STEPS_LEFT.set(steps.parse().ok());
        return stage(target.as_ref(), mode, &NEW).commit().unwrap();
    }
    let changes: [(&str, &[i64], &[i64]); 4] = [
        ("create", &[], &NEW),
        ("overwrite", &OLD, &NEW),
        ("append", &OLD, &[11, 21, 22, 23, 32]),
        ("dynamic", &OLD, &[11, 22, 23, 32]),
    ];
    // A writer that works inside its target cannot exchange it, and so takes the way of the journal.
    for ((mode, before, after), from_inside) in changes.into_iter().flat_map(|change| [(change, false), (change, true)])
    {
        let mut seen = Vec::new();
        for steps in 0.. {
            let folder = tempfile::tempdir().unwrap();
            let target = folder.path().join("table");
            if !before.is_empty() {
                stage(&target, "create", before).commit().unwrap();
            }
            let status = Command::new(std::env::current_exe().unwrap())
                .arg("a_killed_writer_leaves_the_old_rows_or_the_new")
                .env(JOB, format!("{steps} {mode} {}", target.display()))
                .current_dir(if from_inside && target.exists() { &target } else { folder.path() })
                .stdout(Stdio::null())
                .status()
                .unwrap();
            let is_plain = !target.exists() || entries(&target).iter().all(|name| !name.contains("firesteel"));
            assert!(is_plain || from_inside, "{mode}, step {steps}: other programs would not understand the folder");
            seen.push(values(&target));
            seen.dedup();

            stage(&target, "overwrite", &[41]).commit().unwrap();
            assert_eq!(entries(folder.path()), ["table"], "{mode}, step {steps}");
            assert_eq!(entries(&target), ["_SUCCESS", "tens=4"], "{mode}, step {steps}");
            if status.success() {
                break;
            }
            assert_eq!(status.signal(), Some(libc::SIGKILL));
        }
        assert_eq!(seen, [before, after], "{mode}, from inside: {from_inside}");
    }
}

#[test]
fn an_abandoned_write_leaves_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let target = folder.path().join("table");
    stage(&target, "create", &OLD).commit().unwrap();
    let write = stage(&target, "overwrite", &NEW);
    assert_eq!(values(&target), OLD);
    assert_eq!(values(&folder.path().join("*")), OLD);
    drop(write);
    assert_eq!((values(&target), entries(folder.path())), (OLD.to_vec(), vec!["table".to_owned()]));
}

#[test]
fn appends_side_by_side_all_arrive() {
    let folder = tempfile::tempdir().unwrap();
    let target = &folder.path().join("table");
    std::thread::scope(|scope| {
        for writer in 0..6 {
            scope.spawn(move || stage(target, "append", &[10 + writer, 20 + writer]).commit().unwrap());
        }
    });
    assert_eq!(values(target), [10, 11, 12, 13, 14, 15, 20, 21, 22, 23, 24, 25]);
}

#[test]
fn of_two_writers_that_create_a_folder_one_fails() {
    let folder = tempfile::tempdir().unwrap();
    let target = folder.path().join("table");
    let (first, second) = (stage(&target, "create", &OLD), stage(&target, "create", &NEW));
    first.commit().unwrap();
    assert_eq!(second.commit().unwrap_err().condition, "PATH_ALREADY_EXISTS");
    assert_eq!(values(&target), OLD);
}

/// Stages `values`, partitioned by their tens.
fn stage(target: &Path, mode: &str, values: &[i64]) -> Write {
    let fields: Fields = ["value", "tens"].map(|name| Field::new(name, DataType::Long, true)).into();
    let request = WriteRequest {
        format: "parquet".into(),
        path: Some(target.display().to_string()),
        mode: match mode {
            "create" => SaveMode::ErrorIfExists,
            "append" => SaveMode::Append,
            _ => SaveMode::Overwrite,
        },
        emptied: Vec::new(),
        options: [("partitionOverwriteMode", if mode == "dynamic" { mode } else { "static" })].into_iter().collect(),
        partition_by: vec!["tens".into()],
        fields: Arc::clone(&fields),
    };
    let write = Write::begin(&request, &Config::default()).unwrap().unwrap();
    for (partition, value) in values.iter().enumerate() {
        let columns = [*value, value / 10].map(|value| Arc::new(Int64Array::from(vec![value])) as _);
        let batch = RecordBatch::try_new(arrow_schema(&fields), columns.into()).unwrap();
        write
            .write_partition(partition, Box::new([Ok(batch)].into_iter()), &Memory { room: 1 << 20, report: &drop })
            .unwrap();
    }
    write
}

fn values(path: &Path) -> Vec<i64> {
    let table = match open(path) {
        Err(error) if error.condition == "PATH_NOT_FOUND" => return Vec::new(),
        table => table.unwrap(),
    };
    let rows = rows(&table, &everything(&table)).unwrap();
    let mut values: Vec<_> = rows.iter().map(|row| row.as_items().unwrap()[0].as_int().unwrap()).collect();
    values.sort();
    values
}

fn entries(folder: &Path) -> Vec<String> {
    let mut names: Vec<_> =
        fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}
