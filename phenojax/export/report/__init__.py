"""`report.html`, the check sheet, and the small copies of the clouds that it draws."""

from phenojax.export.report.page import write_report
from phenojax.export.report.previews import write_preview

__all__ = ["write_preview", "write_report"]
