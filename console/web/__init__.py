"""The live page (`server`) and the report (`report`). Each is one document, put together by `page`."""
