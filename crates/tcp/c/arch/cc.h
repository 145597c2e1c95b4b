/* lwIP's port header. Its defaults suit every hosted C compiler. */
#pragma once
