//! The loads as a bar chart.

use super::load::{Load, Writer};

const LEFT: f64 = 290.0;
const WIDTH: f64 = 400.0;

pub(super) fn draw(loads: &[Load]) -> String {
    let scale = WIDTH / loads.iter().map(|load| load.ratios.median()).fold(1.0, f64::max);
    let (mut body, mut y) = (String::new(), 30);
    for group in loads.chunk_by(|a, b| a.work == b.work) {
        y += 28;
        let name = group[0].work.name;
        body += &format!("<text x='12' y='{y}' font-weight='bold'>{name}</text>\n");
        for load in group {
            y += 20;
            let ratio = load.ratios.median();
            let colour = if load.writer == Writer::Tsuiki { "#c8402a" } else { "#a9b1ba" };
            let (top, width) = (y - 12, ratio * scale);
            body += &format!(
                "<text x='{}' y='{y}' text-anchor='end'>{}</text>\
                 <rect x='{LEFT}' y='{top}' width='{width:.1}' height='15' fill='{colour}'/>\
                 <text x='{:.1}' y='{y}'>{ratio:.2}</text>\n",
                LEFT - 8.0,
                load.writer.name(),
                LEFT + width + 6.0,
            );
        }
    }
    format!(
        "<svg xmlns='http://www.w3.org/2000/svg' width='750' height='{}' font-family='sans-serif' font-size='13'>\n\
         <rect width='100%' height='100%' fill='white'/>\n\
         <text x='12' y='26' font-size='15'>Reports a second to one file, as a ratio to lock, append, fdatasync</text>\n{body}</svg>\n",
        y + 18
    )
}
